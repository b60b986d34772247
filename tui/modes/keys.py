"""The keys that drive a replay. They are bound at start-up, before any replay is loaded."""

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
