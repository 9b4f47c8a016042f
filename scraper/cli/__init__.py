"""The `scraper` command."""
