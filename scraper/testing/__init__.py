"""Experiments: a spec run on timed inputs and saved pages, and held to the rows expected of it."""
