"""Loading, editing and trying tools."""

from copy import deepcopy
from dataclasses import replace

from ...base.errors import InputError
from ...base.jsontext import Json, as_dict, as_str, dumps, loads
from ...base.text import counted
from ...tools.definitions import save_definitions
from ...tools.runner import run_tool
from ...tools.schemas.validate import schema_fault
from ...tools.tool import Tool
from ..app import Toolglass
from ..dialogs.editor import Editor
from ..dialogs.form import Form, FormField
from ..dialogs.picker import Option, Picker, write_or_ask
from ..dialogs.viewer import show_value
from .arguments import file_path


async def _choose(app: Toolglass, name: str) -> tuple[str, Tool] | None:
    """The named tool, else the selected one, else one from a list."""
    toolbox, selected = app.session.toolbox, app.scene.selected
    if name:
        key = toolbox.key_of(name)
    elif selected and selected.tool in toolbox.tools:
        key = selected.tool
    else:
        options = [Option(key, tool.name, tool.description) for key, tool in toolbox.tools.items()]
        if not (picked := await app.push_screen_wait(Picker("Which tool?", options))):
            return None
        key = picked.value
    return key, toolbox.tools[key]


async def load(app: Toolglass, name: str) -> None:
    await app.session.load_tools([file_path(name)])
    app.session.setup.record_in(app.session.conversation)
    app.watch_tools()
    app.panes.show("tools")
    app.flash(f"{counted(len(app.session.toolbox.offered), 'tool')} on. The file reloads when you save it.")


async def tool(app: Toolglass, name: str) -> None:
    if chosen := await _choose(app, name):
        app.session.edit_tool(chosen[0], replace(chosen[1], enabled=not chosen[1].enabled))


async def readonly(app: Toolglass, name: str) -> None:
    if chosen := await _choose(app, name):
        app.session.edit_tool(chosen[0], replace(chosen[1], read_only=not chosen[1].read_only))


async def revert(app: Toolglass, name: str) -> None:
    if chosen := await _choose(app, name):
        app.session.edit_tool(chosen[0], replace(chosen[1], **app.session.toolbox.originals[chosen[0]].definition))


def _edited(app: Toolglass, key: str, pressed: str, wanted: Tool) -> None:
    app.session.edit_tool(key, wanted)
    app.panes.show("tools")
    if pressed == "ctrl+r":
        app.command("/retry")


async def describe(app: Toolglass, name: str) -> None:
    if not (chosen := await _choose(app, name)):
        return
    key, old = chosen
    parameters = deepcopy(old.parameters)
    properties = {
        name: schema for name, schema in as_dict(parameters.get("properties")).items() if isinstance(schema, dict)
    }
    questions = [FormField("name", old.name), FormField("description", old.description)]
    questions += [
        FormField(f"parameter {name}", as_str(schema.get("description"))) for name, schema in properties.items()
    ]

    def check(values: list[str]) -> None:
        if not values[0].strip() or any(
            t.name == values[0].strip() for k, t in app.session.toolbox.tools.items() if k != key
        ):
            raise InputError("The tool needs a name that no other tool has.")

    form = Form(f"Edit {old.name}", questions, {"enter": "save", "ctrl+r": "save and rerun the turn"}, check, focus=1)
    if filled := await app.push_screen_wait(form):
        pressed, (new_name, description, *described) = filled
        for schema, text in zip(properties.values(), described, strict=True):
            if text or "description" in schema:
                schema["description"] = text
        _edited(app, key, pressed, replace(old, name=new_name.strip(), description=description, parameters=parameters))


def _parse_schema(text: str) -> Json:
    try:
        value = loads(text)
    except ValueError as error:
        raise InputError(f"Not JSON yet: {error}") from None
    if fault := schema_fault(value) if isinstance(value, dict) else "it must be an object":
        raise InputError(f"Not a valid schema: {fault}")
    return as_dict(value)


async def schema(app: Toolglass, name: str) -> None:
    def check(text: str) -> list[str]:
        _parse_schema(text)
        return []

    if chosen := await _choose(app, name):
        keys = {"ctrl+s": "save", "ctrl+r": "save and rerun the turn"}
        editor = Editor(f"Parameters of {chosen[1].name}", dumps(chosen[1].parameters, indent=2), check, keys)
        if edited := await app.push_screen_wait(editor):
            _edited(app, chosen[0], edited[0], replace(chosen[1], parameters=_parse_schema(edited[1])))


async def canned(app: Toolglass, name: str) -> None:
    if not (chosen := await _choose(app, name)):
        return
    if chosen[1].run:
        raise InputError(f"{chosen[1].name} has code. To stand in for it, use /step and then /result.")
    if edited := await app.push_screen_wait(
        Editor(f"Result of every call to {chosen[1].name}", chosen[1].canned or "")
    ):
        app.session.edit_tool(chosen[0], replace(chosen[1], canned=edited[1] or None))


def _typed_value(text: str, schema: Json) -> object:
    kinds = [part.get("type") for part in map(as_dict, (schema, *schema.get("anyOf", ())))]
    if any(kind == "string" or (isinstance(kind, list) and "string" in kind) for kind in kinds):
        return text
    try:
        return loads(text)
    except ValueError:
        return text  # validation will say what was wanted


async def run(app: Toolglass, name: str) -> None:
    if not (chosen := await _choose(app, name)):
        return
    tool, required = chosen[1], chosen[1].parameters.get("required", ())
    properties = {name: as_dict(schema) for name, schema in as_dict(tool.parameters.get("properties")).items()}
    questions = [
        FormField(
            f"{name}{'' if name in required else ' (optional)'}: {as_str(schema.get('description'))}",
            hint=dumps(schema.get("enum", schema.get("type", ""))),
        )
        for name, schema in properties.items()
    ]
    if not (filled := await app.push_screen_wait(Form(f"Run {tool.name}, with no model", questions, {"enter": "run"}))):
        return
    arguments = dumps(
        {name: _typed_value(text, properties[name]) for name, text in zip(properties, filled[1], strict=True) if text}
    )

    async def work() -> bool:
        outcome = await run_tool(tool, arguments)
        await show_value(app, app.session.config.secrets.hide(outcome.content), f"{tool.name} {arguments}")
        return True

    app.flash(f"Running {tool.name}; Esc cancels.")
    await app.session.perform(work, needs_vendor=False)
    app.flash("")


async def save_tools(app: Toolglass, name: str) -> None:
    path, tools = file_path(name or "tools.json"), list(app.session.toolbox.offered.values())
    if path.suffix.lower() != ".json":
        raise InputError("Definitions are saved as JSON. Give a name that ends in .json.")
    if await write_or_ask(app, path, lambda may_replace: save_definitions(tools, path, may_replace)):
        app.flash(f"Saved {counted(len(tools), 'definition')} to {path}. Load them with --tools {path}.")
