"""Rows in files and tables."""
