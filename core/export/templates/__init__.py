"""The exported script: its frame, and one round of its loop in each protocol."""
