"""`scraper init`."""

import argparse
import json
import os
import shlex
import sys
from pathlib import Path

from scraper.cli.terminal import say
from scraper.lang.limits import MAX_SIZE
from scraper.lang.reader import read_text
from scraper.tools.starter import STARTER
from scraper.values.failures import Refused

_ADVICE = "# `scraper check` finds mistakes here, and `scraper nodes` lists what a spec can use.\n"
_AFTER_CURL = "# Next, put an `extract` after the `fetch`, or for JSON a `decode`.\n"


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", nargs="?", default="spec.yaml", metavar="PATH", help="default: spec.yaml"
    )
    parser.add_argument(
        "--curl",
        metavar="COMMAND",
        help="begin with the request of a browser's Copy as cURL; `-` reads it from standard input",
    )


def perform(options: argparse.Namespace) -> int:
    path = Path(options.path)
    if path.is_dir() or options.path.endswith("/"):
        path /= "spec.yaml"
    elif path.suffix.lower() not in (".yaml", ".yml", ".json"):
        path = path.with_name(f"{path.name}.yaml")
    if options.curl is not None:
        return _from_curl(options.curl, path)
    _create_spec(path, STARTER)
    say(f"Wrote {path}. Run it with: scraper run {shlex.quote(str(path))} url=YOUR_URL")
    return 0


def _from_curl(command: str, path: Path) -> int:
    from scraper.tools.curl_spec import as_yaml, spec_from_curl

    given = sys.stdin.buffer.read(MAX_SIZE + 1) if command == "-" else os.fsencode(command)
    try:
        begun = spec_from_curl(given.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise Refused(f"byte {error.start + 1:,} of the command is not UTF-8 text") from None
    if any("\0" in value for value in begun.env.values()):
        raise Refused("a credential holds a NUL, which no environment variable can")
    _create_spec(path, _AFTER_CURL + as_yaml(begun.data))
    run, env_path = f"scraper run {shlex.quote(str(path))}", path.with_suffix(".env")
    if begun.env:
        lines = (f"export {name}={shlex.quote(value)}\n" for name, value in begun.env.items())
        try:
            _create(env_path, "".join(lines), 0o600)
        except Refused:
            path.unlink()
            raise
        say(f"Wrote the credentials to {env_path}: {', '.join(begun.env)}.")
        say("  Only you can read that file. Keep it out of version control.")
        run = f". {shlex.quote(os.path.join('.', env_path))} && {run}"
    for note in begun.notes:
        say(note)
    say(f"Wrote {path}. Run it with: {run}")
    return 0


def _create_spec(path: Path, yaml: str) -> None:
    if path.suffix.lower() == ".json" and (tree := read_text(yaml, "spec.yaml", [])):
        _create(path, json.dumps(tree.plain(), indent=2) + "\n")
    else:
        _create(path, _ADVICE + yaml)


def _create(path: Path, text: str, mode: int = 0o666) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(text.encode())
    except FileExistsError as error:
        raise Refused(f"`{error.filename}` is there already; choose another name") from None
    except OSError as error:
        raise Refused(f"cannot write `{path}`: {error.strerror}") from None
