"""A polite HTTP client."""
