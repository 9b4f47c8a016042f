"""Rows from files, a chunk at a time."""
