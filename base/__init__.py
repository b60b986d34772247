"""What any program needs: errors, files, limits, JSON text, child processes, redaction and the message catalogue."""
