"""The keys that drive a talk. They are bound at start-up, before any replay is loaded."""

REPLAY_KEYS = {
    "space": "/next",
    "pagedown": "/next",
    "right": "/next",
    "pageup": "/previous",
    "left": "/previous",
    "p": "/play",
    "plus": "/speed faster",
    "minus": "/speed slower",
}
PAGE_KEYS = ("pageup", "pagedown")
"""What a clicker sends. They work whatever is in the input line."""
BLANK_SCREEN = (".", "b", "B")
"""What its other button types."""
WITHIN_A_WORD = 2.0
"""Seconds. A letter that has stood alone for longer was not the start of a word."""
