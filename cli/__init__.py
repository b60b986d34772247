"""The command line: each module prints one command and decides nothing."""

import gc

gc.set_threshold(20_000)  # a command begins by importing, which makes no garbage; Python's 700 would look 100 times
