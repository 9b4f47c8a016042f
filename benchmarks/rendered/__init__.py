"""A crawl of a shop whose pages are built by script."""
