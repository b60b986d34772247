"""What the model really read and wrote: asking a server for it (`asking`), and making sense of it (`reading`)."""
