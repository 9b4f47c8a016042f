"""A practice shop, and a spec that crawls it."""
