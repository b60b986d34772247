"""Turning text, Markdown and JSON into lines of styled spans. Nothing here parses markup or knows a widget."""
