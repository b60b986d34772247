"""The user's own program under the glass.

program     starts it, with the variables and the `hook/` that send its requests to the relay
relay       the server on loopback: it passes bytes both ways (upstream), to where `routing` says
observer    afterwards, feeds what passed to the tap, in the conversation that `matching` finds, and `history` keeps up
answers     replies that no vendor gave: from a recording, or typed by the user
"""
