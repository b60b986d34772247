"""What happened in a chat: its records, their tree, and its story. Nothing here knows a vendor or a session."""
