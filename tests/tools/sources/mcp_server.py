"""A real MCP server for the tests, made with the official SDK. `http` as its argument serves on a free port."""

import os
import socket
import sys
import time

import anyio
from mcp import MCPError, stdio_server, types
from mcp.server import Server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

NAMES = ["add", "fail", "refuse", "die", "picture", "environment", "hang", "grow"]


async def list_tools(context, params):
    start = int(params.cursor) if params and params.cursor else 0
    tools = [
        types.Tool(
            name=name,
            description=f"The {name} tool.",
            input_schema={"type": "object"},
            annotations=types.ToolAnnotations(read_only_hint=True) if name == "add" else None,
        )
        for name in NAMES[start : start + 2]
    ]
    return types.ListToolsResult(tools=tools, next_cursor=str(start + 2) if start + 2 < len(NAMES) else None)


def text(words, **more):
    return types.CallToolResult(content=[types.TextContent(type="text", text=words)], **more)


async def call_tool(context, params):
    match params.name:
        case "add":
            return text("a sum", structured_content={"sum": params.arguments["a"] + params.arguments["b"]})
        case "fail":
            return text("坏了", is_error=True)
        case "refuse":
            raise MCPError(-32602, "not today")
        case "picture":
            return types.CallToolResult(content=[types.ImageContent(type="image", data="AAAA", mime_type="image/png")])
        case "environment":
            return types.CallToolResult(content=[], structured_content={"pid": os.getpid(), **os.environ})
        case "grow":
            NAMES.append("grown")
            await bus.publish(ToolsListChanged())
            return text("grew")
        case "hang":
            time.sleep(60)
    os._exit(1)


bus = InMemorySubscriptionBus()
server = Server("demo", on_list_tools=list_tools, on_call_tool=call_tool, on_subscriptions_listen=ListenHandler(bus))


async def serve_stdio():
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


if __name__ == "__main__":
    print("noise on stderr", file=sys.stderr, flush=True)
    if sys.argv[1:] == ["http"]:
        import uvicorn

        listener = socket.create_server(("127.0.0.1", 0))
        print(listener.getsockname()[1], flush=True)
        uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical")).run([listener])
    else:
        print("a banner that is not JSON", flush=True)
        anyio.run(serve_stdio)
