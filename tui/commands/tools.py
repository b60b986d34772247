"""Loading, editing and trying tools."""

from copy import deepcopy
from dataclasses import replace

from ...base.catalogue import tr
from ...base.errors import InputError
from ...base.files import encode_like, read_raw, write_file
from ...base.jsontext import Json, as_dict, as_str, dumps, loads
from ...core.chat.branches import rerun
from ...core.vendors.vendor import PRACTICE
from ...tools.runner import run_tool
from ...tools.saving import loaded_as, saved_form
from ...tools.schemas.validate import schema_fault
from ...tools.tool import Tool
from ...tools.toolbox import ToolEdit, differences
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
        if not (picked := await app.push_screen_wait(Picker(tr("editor.which-tool"), options))):
            return None
        key = picked.value
    return key, toolbox.tools[key]


async def load(app: Toolglass, name: str) -> None:
    await app.session.load_tools([file_path(name)])
    app.session.setup.record_in(app.session.conversation)
    app.watch_tools()
    app.panes.show("tools")
    app.flash(tr("editor.loaded", count=len(app.session.toolbox.offered)))


async def tool(app: Toolglass, name: str) -> None:
    if chosen := await _choose(app, name):
        app.session.edit_tool(chosen[0], replace(chosen[1], enabled=not chosen[1].enabled))


async def readonly(app: Toolglass, name: str) -> None:
    if chosen := await _choose(app, name):
        app.session.edit_tool(chosen[0], replace(chosen[1], read_only=not chosen[1].read_only))


async def revert(app: Toolglass, name: str) -> None:
    if chosen := await _choose(app, name):
        app.session.edit_tool(chosen[0], replace(chosen[1], **app.session.toolbox.originals[chosen[0]].definition))


async def _edited(app: Toolglass, key: str, pressed: str, edit: ToolEdit) -> None:
    """The edit goes onto the tool as it is now: its file may have been reloaded while the dialog was open."""
    session = app.session
    if key not in session.toolbox.tools:
        raise InputError("tools.gone", name=key)
    session.edit_tool(key, replace(session.toolbox.tools[key], **edit))
    app.panes.show("tools")
    if pressed == "ctrl+r":
        await session.cancel()  # a turn that waits at a pause is the one to run again
        session.check_can_send()
        app.panes.follow()
        app.scene.keep_for_comparison()
        await rerun(session)


async def describe(app: Toolglass, words: str) -> None:
    """With a description after the name, there is no form."""
    name, *typed = words.split(maxsplit=1) or [""]
    if any(tool.name == words for tool in app.session.toolbox.tools.values()):  # a name can have a space in it
        name, typed = words, []
    if not (chosen := await _choose(app, name)):
        return
    key, old = chosen
    if typed:
        await _edited(app, key, "", {"description": typed[0]})
        return
    parameters = deepcopy(old.parameters)
    properties = {
        name: schema for name, schema in as_dict(parameters.get("properties")).items() if isinstance(schema, dict)
    }
    questions = [FormField(tr("editor.name"), old.name), FormField(tr("editor.description"), old.description)]
    questions += [
        FormField(tr("editor.parameter", name=name), as_str(schema.get("description")))
        for name, schema in properties.items()
    ]

    def check(values: list[str]) -> None:
        if not values[0].strip() or any(
            t.name == values[0].strip() for k, t in app.session.toolbox.tools.items() if k != key
        ):
            raise InputError("tools.needs-name")

    keys = {"enter": tr("dialog.save"), "ctrl+r": tr("editor.save-and-rerun")}
    form = Form(tr("editor.tool", name=old.name), questions, keys, check, focus=1)
    if filled := await app.push_screen_wait(form):
        pressed, answers = filled
        # No docstring can hold a space at either end, so a stray one would defeat /patch.
        new_name, description, *described = (
            text if text == question.value else text.strip() for text, question in zip(answers, questions, strict=True)
        )
        for schema, text in zip(properties.values(), described, strict=True):
            if text or "description" in schema:
                schema["description"] = text
        wanted = replace(old, name=new_name.strip(), description=description, parameters=parameters)
        await _edited(app, key, pressed, differences(old, wanted))
        reworded = (description, parameters) != (old.description, old.parameters)
        if reworded and app.session.settings.vendor == PRACTICE:
            app.flash(tr("practice.ignores-descriptions"))


def _parse_schema(text: str) -> Json:
    try:
        value = loads(text)
    except ValueError as error:
        raise InputError("tools.not-json", why=error) from None
    if fault := schema_fault(value):
        raise InputError("tools.not-a-schema", fault=fault)
    return as_dict(value)


async def schema(app: Toolglass, name: str) -> None:
    def check(text: str) -> list[str]:
        _parse_schema(text)
        return []

    if chosen := await _choose(app, name):
        keys = {"ctrl+s": tr("dialog.save"), "ctrl+r": tr("editor.save-and-rerun")}
        editor = Editor(tr("editor.schema", name=chosen[1].name), dumps(chosen[1].parameters, indent=2), check, keys)
        if edited := await app.push_screen_wait(editor):
            await _edited(app, chosen[0], edited[0], {"parameters": _parse_schema(edited[1])})


async def canned(app: Toolglass, name: str) -> None:
    if not (chosen := await _choose(app, name)):
        return
    if chosen[1].run:
        raise InputError("tools.has-code", name=chosen[1].name)
    if edited := await app.push_screen_wait(Editor(tr("editor.canned", name=chosen[1].name), chosen[1].canned or "")):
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
            tr(
                "editor.required" if name in required else "editor.optional",
                name=name,
                about=as_str(schema.get("description")),
            ),
            hint=dumps(schema.get("enum", schema.get("type", ""))),
        )
        for name, schema in properties.items()
    ]
    form = Form(tr("editor.run-alone", name=tool.name), questions, {"enter": tr("dialog.run")})
    if not (filled := await app.push_screen_wait(form)):
        return
    arguments = dumps(
        {name: _typed_value(text, properties[name]) for name, text in zip(properties, filled[1], strict=True) if text}
    )

    async def work() -> bool:
        await app.session.setup.refresh_tool(tool.name)
        outcome = await run_tool(app.session.toolbox.tools.get(chosen[0], tool), arguments)
        outcome = outcome.worded(app.session.settings.lang)
        hide = app.session.config.secrets.hide
        printed = "".join(f"{tr('project.printed')}{line}\n" for line in hide(outcome.printed).splitlines())
        await show_value(app, printed + hide(outcome.content), hide(f"{tool.name} {arguments}"))
        return True

    app.flash(tr("editor.running", name=tool.name))
    await app.session.perform(work, needs_vendor=False)
    app.flash("")


async def save(app: Toolglass, name: str) -> None:
    path, setup = file_path(name or "tools.json"), app.session.setup
    if path.suffix.lower() != ".json":
        raise InputError("tools.save-as-json")
    documents, opened = setup.sources.documents if setup.sources else {}, app.session.conversation.opened
    is_loaded = loaded_as(path, documents) is not None
    toolbox = setup.own_toolbox() if setup.own_toolbox and is_loaded else setup.toolbox
    document = saved_form(toolbox, documents, path, opened.fields if opened else None)
    setup.config.secrets.refuse(document)
    text = encode_like(read_raw(path) if is_loaded and path.is_file() else b"", dumps(document, indent=2) + "\n")
    if await write_or_ask(app, path, lambda may_replace: write_file(path, text, may_replace)):
        app.flash(tr("tools.saved", path=path))
