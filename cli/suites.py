"""Opening a suite from the command line, for `bench` and `tune`."""

from ..core.bench.context import BenchContext
from ..core.bench.loading import load_suite
from ..core.bench.suite import Suite
from ..core.chat.session import Session
from .flags import Flags


async def open_suite(
    session: Session, flags: Flags, name: str, load_code: bool, limit: int | None = None
) -> tuple[BenchContext, Suite]:
    setup = session.setup
    context = BenchContext(
        session.config,
        session.client,
        session.settings,
        session.toolbox,
        session.supervisor,
        setup.python,
        setup.sources,
    )
    own = bool(flags.tools or flags.mcp)
    suite = await load_suite(
        context, name, flags=flags.settings, limit=limit, load_code=load_code, add_loaded_tools=own
    )
    return context, suite
