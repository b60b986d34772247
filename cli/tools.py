"""`toolglass tools`: what the model would be told."""

import click

from .options import Flags, chat_options


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the request's `tools` field.")
@chat_options
def tools(as_json: bool, flags: Flags) -> None:
    """List the tool definitions that would be sent."""
    import asyncio

    from ..base.jsontext import as_dict
    from ..core.doctor.vendor_rules import tool_warnings
    from ..core.vendors.request import build_request
    from ..tools.lint import advise, estimate_tokens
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
                place = tool.place or tool.source
                result(f"{name}({', '.join(parameters)})  {place}, about {estimate_tokens(tool.definition)} tokens")
                for line in (*tool.description.splitlines(), *(f"hint: {hint}" for hint in advice.own[name])):
                    result(secrets.hide(f"    {line}"))
            for hint in advice.general:
                result(secrets.hide(f"hint: {hint}"))

    asyncio.run(show())
