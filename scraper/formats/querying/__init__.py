"""Running one SQL statement."""
