"""Run cells as a kernel does, and save the DataFrame `sums` that they leave."""

import sys
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
shell.user_ns["events"] = Path("events.yaml").read_text()
for cell in Path(sys.argv[1]).read_text().split("\n\n\n"):
    shell.run_cell(cell).raise_error()
shell.user_ns["sums"].to_csv("out.csv", index=False)
