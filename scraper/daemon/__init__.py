"""Running a folder of specs as jobs, each in a process of its own, behind an HTTP API."""
