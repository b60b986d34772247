"""Where vendors, keys and settings come from, and how settings change."""
