"""Every size and time limit, in one place. `docs/reference.md` lists them for users."""

MB = 1024 * 1024

FILE_BYTES = 32 * MB
RECORDING_BYTES = 512 * MB
LESSON_BYTES = 1 * MB
WATCHED_BYTES = 64 * MB  # of a watched program's conversations, in memory
HEADER_BYTES = 64 * 1024
LITERAL_BYTES = 4 * MB  # of one printed Python value, whose syntax tree is a hundred times its size
JSON_DEPTH = 100
EVENT_BYTES = 8 * MB
REPLY_BYTES = 64 * MB  # as sent: a streamed token costs about 250 bytes of framing
REPLY_CHUNKS = 500_000
RESULT_BYTES = 8 * MB
PRINTED_CHARACTERS = 20_000  # of what one call prints
RESULT_TOO_LARGE = f"The result is larger than the limit of {RESULT_BYTES // MB} MB. Ask for less."

CONNECT_SECONDS = 10.0
STALL_SECONDS = 300.0  # a model on a CPU can take minutes to read a long prompt
REPLY_SECONDS = 1800.0
TOOL_SECONDS = 60.0
PATTERN_SECONDS = 0.1  # for all the regular expressions of one check
SOURCE_SECONDS = 60.0  # to load a Python file or start an MCP server, which may first install itself
