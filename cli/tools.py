"""`toolglass tools`: what the model would be told."""

import click

from .flags import Flags
from .options import Command, chat_options


@click.command(cls=Command)
@click.option("--json", "as_json", is_flag=True)
@chat_options
def tools(as_json: bool, flags: Flags) -> None:
    import asyncio

    from ..base.catalogue import tr
    from ..base.jsontext import as_dict
    from ..core.doctor.vendor_rules import tool_warnings
    from ..core.vendors.request import build_request
    from ..tools.lint import advise, estimate_tokens
    from ..tools.tool import BUILT_IN
    from .headless import open_session, result, result_json

    async def show() -> None:
        async with open_session(flags, needs_model=False) as session:
            secrets = session.config.secrets
            body = build_request(session.settings, session.vendor, session.toolbox.definitions, []).body
            if as_json:
                result_json(secrets.hide_in(body.get("tools", [])))
                return
            setup = session.setup
            warnings = tool_warnings(body.get("tools", []), setup.protocol, setup.vendor, setup.settings.model)
            advice = advise(list(session.toolbox.offered.values()), warnings)
            for name, tool in session.toolbox.offered.items():
                required = tool.parameters.get("required", ())
                parameters = (
                    key if key in required else f"{key}?" for key in as_dict(tool.parameters.get("properties"))
                )
                place = tr("toolview.built-in") if tool.source == BUILT_IN else tool.place or tool.source
                about = tr("headless.tool", place=place, count=estimate_tokens(tool.definition))
                result(f"{name}({', '.join(parameters)})  {about}")
                hints = [tr("headless.hint", hint=hint) for hint in advice.own[name]]
                for line in (*tool.description.splitlines(), *hints):
                    result(secrets.hide(f"    {line}"))
            for hint in advice.general:
                result(secrets.hide(tr("headless.hint", hint=hint)))

    asyncio.run(show())
