"""Proposing new selectors for those that a redesign has broken."""
