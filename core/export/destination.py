"""Where an exported command or script sends its requests, and which variable holds the key.

A recording may be someone else's, so only the vendor's name is taken from it. The URL comes from the user's settings.
"""

import os
from dataclasses import dataclass

from ..config.config import Config
from ..protocols.protocol import endpoint
from ..vendors.vendor import CUSTOM, LOCAL, PRACTICE, Vendor

STAND_INS = {
    PRACTICE: "This chat ran on the practice vendor, which exists only inside toolglass.",
    LOCAL: "This chat ran on the local vendor, which exists only inside toolglass.",
}


@dataclass(frozen=True)
class Destination:
    vendor: Vendor
    url: str
    """The base URL; empty if it is to be read from LLM_BASE_URL."""
    variable: str
    """Empty if the server takes no key."""
    strict_path: str = ""
    """What must take the place of /v1 in LLM_BASE_URL."""
    stand_in: str = ""
    """Why the recorded vendor, and so its model, cannot be used."""


def destination(config: Config, name: str, model: str, protocol: str, strict: bool) -> Destination:
    vendor = config.vendors.get(name)
    if name in STAND_INS or vendor is None:
        why = STAND_INS.get(name, "" if name == CUSTOM else "This chat ran on a vendor that is not in your settings.")
        # The toggles keep the spelling that they were sent in.
        rules = vendor.rules if vendor else ()
        return Destination(Vendor(CUSTOM, CUSTOM, "", rules=rules), "", "LLM_API_KEY", stand_in=why)
    path = vendor.traits(model, protocol).strict_path if strict else ""
    path = "" if vendor.url.endswith(path) else path
    if name == CUSTOM:
        return Destination(vendor, "", "LLM_API_KEY", path)
    variable = next(filter(os.environ.get, vendor.keys), vendor.keys[0] if vendor.keys else "")
    return Destination(vendor, endpoint(vendor.url.removesuffix("/v1"), path) if path else vendor.url, variable)
