"""What a run costs, in memory, disk and requests, when things go wrong."""
