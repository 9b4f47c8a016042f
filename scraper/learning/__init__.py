"""Specs from examples: finding values on pages, and selectors for them that will last."""
