"""Speed, measured as a ratio to the tools that people would otherwise use."""
