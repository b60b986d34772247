"""Where the installed command begins. With no arguments there is nothing to parse, so the chat opens without click."""

import sys
from typing import NoReturn

from ..base.catalogue import Words, tr, use_language
from ..base.errors import InputError
from ..base.text import printable


def start() -> None:
    if sys.argv[1:]:
        from .main import main

        main()
        return
    from ..core.config.language import usual_language
    from .flags import Flags
    from .screen import launch

    use_language(usual_language())
    try:
        launch(Flags({}))
    except InputError as error:
        fail(error)
    except KeyboardInterrupt:
        sys.exit(1)


def fail(error: InputError | Words, status: int = 2) -> NoReturn:
    print(printable(tr("usage.error", error=error)), file=sys.stderr)
    sys.exit(status)
