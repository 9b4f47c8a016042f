"""The built-in nodes, one family to a file."""
