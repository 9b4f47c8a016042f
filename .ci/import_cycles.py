"""Fail if modules of a package import each other in a circle. `make lint` runs this.

import-linter's `acyclic_siblings` contract misses a cycle between a package's `__init__` and one of
its modules, so this looks at the whole graph. Imports for types and inside functions count.
"""

import sys
from graphlib import CycleError, TopologicalSorter

import grimp

graph = grimp.build_graph(sys.argv[1], cache_dir=None)
importers = {module: graph.find_modules_that_directly_import(module) for module in graph.modules}
try:
    TopologicalSorter(importers).prepare()
except CycleError as error:
    sys.exit("import cycle: " + " -> ".join(error.args[1]))
