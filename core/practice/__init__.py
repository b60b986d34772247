"""The practice vendor: rules that stand in for a model, behind the HTTP transport.

A request passes `refusals`, `rules` decides on calls or an answer, and `streams` spells that in the protocol asked for.
Like a model, it remembers nothing: all that it knows is in the request.
"""
