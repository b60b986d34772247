"""Guided exercises, written as data in `lessons.toml`. A task passes only when the recording shows that it was done."""
