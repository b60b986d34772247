"""A chat in progress: the session, and the history, model and tools that it hands to `core/loop.py`."""
