"""The words that the transcript and the page put around a talk, in the screen's language."""

from ...base.catalogue import tr

ROLES = ("user", "assistant", "system")


def label(name: str) -> str:
    return tr(f"page.{name}")


def role_label(role: str) -> str:
    if role == "reasoning":
        return label(role)
    return label(f"role_{role}") if role in ROLES else role
