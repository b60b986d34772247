"""`toolglass probe`: what this vendor and model really obey."""

import click

from .options import Flags, chat_options


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print a list of {check, title, outcome, detail}.")
@click.option("--yes", is_flag=True, help="Approve a model download.")
@chat_options
def probe(as_json: bool, yes: bool, flags: Flags) -> None:
    """Test what this vendor and model really obey.

    Sends about a dozen small requests, unadapted, and reports each check as obeyed, ignored, refused or inconclusive.
    The exit status is 1 if no check came to a conclusion.
    """
    import asyncio
    from dataclasses import asdict

    from ..base.text import counted
    from ..core.conversation.tree import Conversation
    from ..core.probe import checks as core
    from .headless import diagnostic, open_session, result, result_json

    async def run() -> list[core.Verdict]:
        verdicts, scratch, total = [], Conversation(), len(core.CHECKS)
        width = max(len(check.title) for check in core.CHECKS)
        async with open_session(flags, approve=yes) as session:
            vendor = session.config.ready_vendor(session.settings.vendor)
            diagnostic(f"Probing {vendor.title} over {session.setup.protocol.title}: {total} checks", dim=True)
            vendor, settings = await session.client.reach(vendor, session.settings, session.supervisor)
            async for verdict in core.probe(session.client, vendor, settings, scratch):
                verdicts.append(verdict)
                line = f"{len(verdicts):2}/{total}  {verdict.title:{width}}  {verdict.outcome:12}  "
                (diagnostic if as_json else result)(line + " ".join(verdict.detail.split()))
        model = scratch.exchanges[0].fields["model"]
        diagnostic(
            f"{counted(len(scratch.exchanges), 'request')} to {model}, {counted(scratch.tokens, 'token')}", dim=True
        )
        return verdicts

    verdicts = asyncio.run(run())
    if as_json:
        result_json([asdict(verdict) for verdict in verdicts])
    if all(verdict.outcome is core.Obedience.INCONCLUSIVE for verdict in verdicts):
        raise SystemExit(1)
