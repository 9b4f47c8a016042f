"""A run in several processes.

The lead, which is the process that began the run, owns the journal, the outputs and all state. It
lends flows to workers, which run them as far as that needs no state, and report all their effects
in one piece. To the lead a lent flow is just one that waits. So if a worker is lost, the flow goes
on from where it was lent, and every promise of a single process holds as it is.
"""
