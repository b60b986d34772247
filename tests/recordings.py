"""Reading back what a test has recorded."""

from toolglass.core.recordings.file import read_conversations


def read_recording(path):
    return read_conversations(path)[0]
