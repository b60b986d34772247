"""The child process in which a user's Python tools run.

It runs in the project's own Python, 3.9 or newer, so it imports only the standard library and nothing else of
toolglass. pydantic and the frameworks are imported only where the user's code has brought them.
"""
