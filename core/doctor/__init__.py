"""The doctor reads requests and replies, and says what is wrong with them, whose fault it is and how to mend it.

`examine` judges one body or reply; `live` listens to the tap and notes findings as they arise;
`checker` judges what a file holds.
"""

from .examine import examine_reply, examine_request
from .finding import Finding

__all__ = ["Finding", "examine_reply", "examine_request"]
