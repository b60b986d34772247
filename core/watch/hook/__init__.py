"""The folder that goes on a watched program's PYTHONPATH."""
