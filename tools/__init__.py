"""What a tool is, how it runs, the built-in ones, and the sources of a user's own."""
