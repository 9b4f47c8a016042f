"""Each feature beside the script that one would write for the same job."""
