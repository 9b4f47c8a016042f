"""Declaring nodes and functions, and checking a spec against them."""
