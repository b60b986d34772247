"""A framework's tool objects. The framework itself says what it would send, and runs the call."""

from __future__ import annotations

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from .functions import Found, underlying
from .hints import Json

CALL_ID = "call_toolglass"


class Failed(Exception):
    """The framework has already put a failure into words for the model."""


def _found(name: str, description: str | None, schema: Json, run: Callable[[Json], Any], code: object) -> Found:
    return Found(
        name, {"definition": {"name": name, "description": description or "", "parameters": schema}}, run, code
    )


async def _langchain(tool: Any) -> list[Found]:
    sent = import_module("langchain_core.utils.function_calling").convert_to_openai_tool(tool)
    if "function" not in sent:  # a vendor's own tool
        return []
    is_async = getattr(tool, "coroutine", None) and not getattr(tool, "func", None)

    def read(message: Any) -> Any:
        if getattr(message, "status", "") == "error":
            raise Failed(message.content)
        return getattr(message, "content", message)

    async def run_async(call: Json) -> Any:
        return read(await tool.ainvoke(call))

    async def run_in_graph(call: Json) -> Any:
        graphs = import_module("langgraph.graph")
        graph = graphs.StateGraph(graphs.MessagesState)
        graph.add_node("tools", import_module("langgraph.prebuilt").ToolNode([tool])).set_entry_point("tools")
        asked = import_module("langchain_core.messages").AIMessage("", tool_calls=[call])
        return read((await graph.compile().ainvoke({"messages": [asked]}))["messages"][-1])

    def run(arguments: Json) -> Any:
        call = {"type": "tool_call", "id": CALL_ID, "name": tool.name, "args": arguments}
        injected = getattr(tool.args_schema, "model_fields", {}).keys() - schema.get("properties", {}).keys()
        if injected and find_spec("langgraph"):  # only a graph supplies a runtime or a state
            return run_in_graph(call)
        return run_async(call) if is_async else read(tool.invoke(call))

    schema = sent["function"].get("parameters", {})
    code = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
    return [_found(sent["function"]["name"], sent["function"].get("description"), schema, run, code)]


async def _agents_tool(tool: Any) -> list[Found]:
    def run(arguments: Json) -> Any:
        text = json.dumps(arguments)
        context = import_module("agents.tool_context").ToolContext
        return tool.on_invoke_tool(context(None, tool_name=tool.name, tool_call_id=CALL_ID, tool_arguments=text), text)

    if tool.is_enabled is False:
        return []
    return [_found(tool.name, tool.description, tool.params_json_schema, run, _enclosed(tool.on_invoke_tool))]


def _enclosed(invoker: Any, depth: int = 4) -> object:
    """The Agents SDK keeps the user's function only in the closures of its own."""
    function = underlying(invoker)
    if function and not function.__module__.startswith("agents."):
        return function
    if not depth or not callable(invoker) or isinstance(invoker, type):
        return None
    try:
        held = [cell.cell_contents for cell in function.__closure__ or ()] if function else vars(invoker).values()
    except (TypeError, ValueError):
        return None
    return next(filter(None, (_enclosed(value, depth - 1) for value in held)), None)


async def _agents_agent(agent: Any) -> list[Found]:
    tools = [tool for tool in agent.tools if reader_for(tool) is _agents_tool]
    return [found for tool in tools for found in await _agents_tool(tool)]


async def _pydantic_toolset(toolset: Any, model: Any = None) -> list[Found]:
    """pydantic-ai rewrites each schema for its model. With no model to ask, it is written as for OpenAI's."""
    models = import_module("pydantic_ai.models")
    if not isinstance(model, models.Model):
        profile = import_module("pydantic_ai.profiles.openai").openai_model_profile("gpt-4o")
        model = import_module("pydantic_ai.models.test").TestModel(profile=profile)
    usage = import_module("pydantic_ai.usage").RunUsage()
    context = partial(import_module("pydantic_ai").RunContext, deps=None, model=model, usage=usage)
    tools = await toolset.get_tools(context())

    def run(name: str, arguments: Json) -> Any:
        values = tools[name].args_validator.validate_python(arguments)
        return toolset.call_tool(name, values, context(tool_name=name, tool_call_id=CALL_ID), tools[name])

    asked = models.ModelRequestParameters(function_tools=[tool.tool_def for tool in tools.values()])
    code = {name: tool.function for name, tool in getattr(toolset, "tools", {}).items()}
    return [
        _found(sent.name, sent.description, sent.parameters_json_schema, partial(run, sent.name), code.get(sent.name))
        for sent in model.customize_request_parameters(asked).function_tools
    ]


async def _pydantic_tool(tool: Any) -> list[Found]:
    return await _pydantic_toolset(import_module("pydantic_ai.toolsets").FunctionToolset([tool]))


async def _pydantic_agent(agent: Any) -> list[Found]:
    return [found for toolset in agent.toolsets for found in await _pydantic_toolset(toolset, agent.model)]


_connections: list[asyncio.Task[None]] = []


async def _mcp(connect: Callable[[Any], Any], server: Any) -> list[Found]:
    """Through a client in this process, so that the server's lifespan runs and a tool's context works."""
    ready: asyncio.Future[Any] = asyncio.get_running_loop().create_future()

    async def hold() -> None:
        try:
            async with connect(server) as connected:
                ready.set_result(connected)
                await asyncio.Event().wait()
        except BaseException as error:
            if not ready.done():
                ready.set_exception(error)

    _connections.append(asyncio.create_task(hold()))
    client = await ready

    async def run(name: str, arguments: Json) -> Any:
        result = await getattr(client, "call_tool_mcp", client.call_tool)(name, arguments)
        told = result.model_dump(by_alias=True, mode="json")
        texts = [block.get("text", f"[{block['type']} left out]") for block in told["content"]]
        if told.get("isError"):
            raise Failed("\n".join(texts))
        structured = told.get("structuredContent")
        if structured is None:
            return "\n".join(texts)
        return structured["result"] if isinstance(structured, dict) and list(structured) == ["result"] else structured

    listing = await client.list_tools()
    listed = [tool.model_dump(by_alias=True) for tool in getattr(listing, "tools", listing)]
    registered = getattr(getattr(server, "_tool_manager", None), "_tools", {})
    code = {name: getattr(tool, "fn", None) for name, tool in registered.items()}
    return [
        _found(
            tool["name"], tool["description"], tool["inputSchema"], partial(run, tool["name"]), code.get(tool["name"])
        )
        for tool in listed
    ]


def _first_sdk_client(server: Any) -> Any:
    return import_module("mcp.shared.memory").create_connected_server_and_client_session(server._mcp_server)


Reader = Callable[[Any], Awaitable[list[Found]]]
_HOLDERS: list[tuple[str, str, Reader]] = [
    ("agents", "Agent", _agents_agent),
    ("pydantic_ai", "Agent", _pydantic_agent),
    ("mcp.server.mcpserver", "MCPServer", partial(_mcp, lambda server: import_module("mcp").Client(server))),
    ("mcp.server.fastmcp", "FastMCP", partial(_mcp, _first_sdk_client)),
    ("fastmcp", "FastMCP", partial(_mcp, lambda server: import_module("fastmcp").Client(server))),
]
_TOOLS: list[tuple[str, str, Reader]] = [
    ("langchain_core.tools.base", "BaseTool", _langchain),
    ("agents", "FunctionTool", _agents_tool),
    ("pydantic_ai", "Tool", _pydantic_tool),
    ("pydantic_ai.toolsets", "AbstractToolset", _pydantic_toolset),
]


def reader_for(value: object, holders_only: bool = False) -> Reader | None:
    """None unless this is a framework's tool, or an agent or a server that holds some."""
    for module, name, reader in _HOLDERS if holders_only else _HOLDERS + _TOOLS:
        package = module.partition(".")[0]
        kind = getattr(sys.modules.get(module), name, None)
        # A project may have its own `agents` package, with its own Agent.
        is_theirs = package != "agents" or "agents.tool_context" in sys.modules
        if is_theirs and isinstance(kind, type) and issubclass(type(value), kind):
            return reader
    return None
