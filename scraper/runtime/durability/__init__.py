"""Keeping a run's state in its journal, and finding it again after a crash or an edit."""
