"""The built-in functions, one family to a file."""
