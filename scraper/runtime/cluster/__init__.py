"""A run in several processes.

The coordinator, which is the process that began the run, owns the journal, the outputs and all
state. It assigns flows to workers, which run them as far as that needs no state, and report all
their effects in one piece. To the coordinator an assigned flow is just one that waits. So if a
worker is lost, the flow goes on from where it was assigned, and every promise of a single process
holds as it is.
"""
