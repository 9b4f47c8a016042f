"""Moving flows along, in memory. It is the same in a run's own process and in a worker."""
