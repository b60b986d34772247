"""Conversations on disk: the file, the library, replay, and other people's documents."""
