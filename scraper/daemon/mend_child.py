"""The process that works out what `scraper mend` proposes for a job. It loads no plugin."""

import json
import signal
import sys
from pathlib import Path

from scraper.daemon.drafts import CPU_SECONDS
from scraper.lang.reader import read_text
from scraper.learning.mending import editing
from scraper.learning.mending.proposals import proposals
from scraper.load import load


def main() -> None:
    signal.setitimer(signal.ITIMER_PROF, 3 * CPU_SECONDS)
    file, text, args, folder = json.load(sys.stdin)
    tree = read_text(text, file, [])
    program = tree and load(tree, Path(file), [], runs_plugins=False, args=args)
    found = list(proposals(program, Path(folder))) if program else []
    own = [each for each in found if each.written.span.source.name == file]
    mended = editing.edited(each for each in own if not each.doubt)
    source, new = next(iter(mended.items()), (None, None))
    diff = editing.diff(source, new) if source and new else ""
    json.dump({"proposals": [*map(str, own)], "diff": diff, "text": new}, sys.stdout)


if __name__ == "__main__":
    main()
