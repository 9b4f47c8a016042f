"""The process that checks drafts. It loads no plugin, and reads no file outside the folder."""

import json
import os
import signal
import sys
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from scraper.daemon.checking import problem_of
from scraper.daemon.drafts import CPU_SECONDS, IDLE_SECONDS, ArgView, Checked, Mark, is_in_folder
from scraper.lang.diagnostics import Diagnostic, in_order
from scraper.lang.reader import read_bytes, read_file
from scraper.lang.tree import Tree
from scraper.load import Files, load
from scraper.typing.args import Arg, bind_args
from scraper.values.conversions import to_json
from scraper.values.failures import Refused

MAX_PROBLEMS = 100


def check(files: dict[str, str | None], args: dict[str, Any]) -> Checked:
    is_partial = False

    def exists(path: Path) -> bool:
        return files.get(os.path.relpath(path)) is not None or os.path.isfile(path)

    def read(path: Path, found: list[Diagnostic]) -> Tree | None:
        nonlocal is_partial
        if (text := files.get(os.path.relpath(path))) is not None:
            return read_bytes(text.encode("latin-1"), str(path), found)
        if is_in_folder(path):
            return read_file(path, found)
        is_partial = True  # A diagnostic would quote the file.
        return None

    found: list[Diagnostic] = []
    path = Path(next(iter(files)))
    tree = read(path, found)
    given = Files(read, exists=exists)
    program = tree and load(tree, path, found, files=given, runs_plugins=False, args=args)
    if program and any(unit.lacks_plugin for unit in program.unit.with_imports()):
        is_partial = True
    # What looks unused may be used by a part that is not loaded.
    shown = in_order([d for d in found if d.severity == "error" or not is_partial], str(path))
    return Checked(
        [_mark(each, path) for each in shown[:MAX_PROBLEMS]],
        [_view(name, arg, args) for name, arg in program.args.items()] if program else None,
        is_partial,
    )


def _mark(diagnostic: Diagnostic, draft: Path) -> Mark:
    source, start, end = diagnostic.span
    mark = Mark(**vars(problem_of(diagnostic)), hint=diagnostic.hint, notes=diagnostic.notes)
    return replace(mark, start=start, end=end) if source.name == str(draft) else mark


def _view(name: str, arg: Arg, given: dict[str, Any]) -> ArgView:
    problem = "it needs a value" if arg.required else None
    if name in given:
        try:
            bind_args({name: arg}, {name: given[name]})
            problem = None
        except Refused as error:
            problem = str(error).removeprefix(f"{arg.span}: ")
    default = json.loads(to_json(arg.default))
    return ArgView(name, str(arg.shape), arg.help, arg.required, default, problem)


def main() -> None:
    """Either timer ends the process when it runs out, even inside a library's native code."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.alarm(IDLE_SECONDS)
    for request in sys.stdin.buffer:
        signal.alarm(IDLE_SECONDS)
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        print(json.dumps(asdict(check(*json.loads(request)))), flush=True)


if __name__ == "__main__":
    main()
