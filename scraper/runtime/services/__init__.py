"""What the built-in nodes keep open for the length of a run."""
