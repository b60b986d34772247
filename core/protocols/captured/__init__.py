"""Requests as people have captured them. `requests` finds them, with the help of the other modules."""
