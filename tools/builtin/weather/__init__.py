"""The weather tool: live from Open-Meteo, or from samples."""
