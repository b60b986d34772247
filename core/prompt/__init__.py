"""What the model reads and writes, as a server that tells reports it."""
