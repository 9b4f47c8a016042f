"""`scraper init`."""

import argparse
import json
import shlex
from pathlib import Path

from scraper.cli.terminal import say
from scraper.lang.reader import read_text
from scraper.tools.starter import STARTER
from scraper.values.failures import Refused

_ADVICE = "# `scraper check` finds mistakes here, and `scraper nodes` lists what a spec can use.\n"


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", nargs="?", default="spec.yaml", metavar="PATH", help="default: spec.yaml"
    )


def perform(options: argparse.Namespace) -> int:
    path, text = Path(options.path), _ADVICE + STARTER
    if path.is_dir() or options.path.endswith("/"):
        path /= "spec.yaml"
    elif path.suffix.lower() == ".json" and (tree := read_text(STARTER, "spec.yaml", [])):
        text = json.dumps(tree.plain(), indent=2) + "\n"
    elif path.suffix.lower() not in (".yaml", ".yml"):
        path = path.with_name(f"{path.name}.yaml")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError as error:
        raise Refused(f"`{error.filename}` is there already; choose another name") from None
    except OSError as error:
        raise Refused(f"cannot write `{path}`: {error.strerror}") from None
    say(f"Wrote {path}. Run it with: scraper run {shlex.quote(str(path))} url=YOUR_URL")
    return 0
