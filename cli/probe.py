"""`toolglass probe`: what this vendor and model really obey."""

import click

from .flags import Flags
from .options import Command, chat_options


@click.command(cls=Command)
@click.option("--json", "as_json", is_flag=True)
@click.option("--yes", is_flag=True)
@chat_options
def probe(as_json: bool, yes: bool, flags: Flags) -> None:
    import asyncio
    from dataclasses import asdict

    from ..base.catalogue import tr
    from ..core.conversation.tree import Conversation
    from ..core.probe import checks as core
    from .headless import diagnostic, open_session, result, result_json
    from .usage import cells, padded

    async def run() -> list[core.Verdict]:
        verdicts, scratch, total = [], Conversation(), len(core.CHECKS)
        width = max(cells(check.title) for check in core.CHECKS)
        async with open_session(flags, approve=yes) as session:
            vendor = session.config.ready_vendor(session.settings.vendor)
            diagnostic(
                tr("probe.starting", vendor=vendor.label, protocol=session.setup.protocol.title, count=total), dim=True
            )
            vendor, settings = await session.client.reach(vendor, session.settings, session.supervisor)
            async for verdict in core.probe(session.client, vendor, settings, scratch):
                verdicts.append(verdict)
                outcome = tr(f"bench.probe-{verdict.outcome}")
                line = f"{len(verdicts):2}/{total}  {padded(verdict.title, width)}  {padded(outcome, 12)}  "
                (diagnostic if as_json else result)(line + " ".join(verdict.detail.split()))
        model = scratch.exchanges[0].fields["model"]
        requests, tokens = (
            tr("bench.requests", count=len(scratch.exchanges)),
            tr("summary.all-tokens", count=scratch.tokens),
        )
        diagnostic(tr("probe.spent", requests=requests, model=model, tokens=tokens), dim=True)
        return verdicts

    verdicts = asyncio.run(run())
    if as_json:
        result_json([asdict(verdict) for verdict in verdicts])
    if all(verdict.outcome is core.Obedience.INCONCLUSIVE for verdict in verdicts):
        raise SystemExit(1)
