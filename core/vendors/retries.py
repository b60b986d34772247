"""Whether a failed request is worth another attempt, and when."""

import math
import time
from collections.abc import Mapping

RETRIES = 3

FIRST_WAIT = 0.5

LONGEST_WAIT = 60.0


def retry_wait(status: int, headers: Mapping[str, str], attempt: int) -> float | None:
    """Seconds until the next attempt, or None if there should be none."""
    from email.utils import parsedate_to_datetime

    if (status not in (408, 429) and status < 500) or headers.get("x-should-retry") == "false":
        return None
    asked = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            wait = float(headers["retry-after-ms"]) / 1000
        else:
            wait = parsedate_to_datetime(asked).timestamp() - time.time() if "," in asked else float(asked)
    except ValueError:
        wait = math.nan
    if math.isnan(wait):
        wait = FIRST_WAIT * 2 ** (attempt - 1)
    return max(wait, 0.0) if wait <= LONGEST_WAIT else None
