"""The command line: each module prints one command and decides nothing."""
