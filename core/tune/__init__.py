"""Rewriting descriptions from the failures, and judging them on cases that the search never saw."""
