"""Whether a failed request is worth another attempt, and when."""

import math
import time
from collections.abc import Mapping

from ...base.jsontext import Json, as_str, dicts_in

RETRIES = 3

FIRST_WAIT = 0.5

LONGEST_WAIT = 60.0


NO_CREDIT = {"insufficient_quota", "exceeded_current_quota_error"}  # OpenAI's and Kimi's 429s that waiting cannot end

PASSING = {"overloaded_error", "rate_limit_error", "api_error"}  # Anthropic's 529, 429 and 500, inside a stream


def retry_wait(status: int, headers: Mapping[str, str], attempt: int, error: Json | None = None) -> float | None:
    """Seconds until the next attempt, or None if there should be none."""
    from email.utils import parsedate_to_datetime

    error = error or {}
    codes = {as_str(error.get("type")), as_str(error.get("code"))}
    passing = status in (408, 429) or status >= 500 or (status == 200 and codes & PASSING)
    if not passing or codes & NO_CREDIT or headers.get("x-should-retry") == "false":
        return None
    in_body = "".join(as_str(detail.get("retryDelay")) for detail in dicts_in(error.get("details")))  # Gemini: "37s"
    asked = headers.get("retry-after", in_body.removesuffix("s"))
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
