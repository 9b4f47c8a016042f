"""From text to a syntax tree with exact positions."""
