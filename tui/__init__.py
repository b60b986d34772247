"""The Textual app: it shows the conversation and sends commands to the session."""
