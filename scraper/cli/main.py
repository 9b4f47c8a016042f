"""Choosing a command, and turning the ways that it ends into exit codes."""

import argparse
import errno
import gc
import os
import re
import signal
import sys
from importlib import import_module
from typing import NoReturn

from scraper.cli.standard_streams import prepare_standard_streams
from scraper.cli.terminal import say
from scraper.values.failures import Refused, StorageError

REJECTED, STORAGE_FAILED = 2, 3
_COLLECT_EVERY = 50_000  # allocations; rarely, since a run makes few reference cycles

# Each is a module here with `declare(parser)` and `perform(options) -> int`, imported when chosen.
COMMANDS = {
    "run": "Run a spec, or resume its unfinished run.",
    "check": "Find every mistake in specs, without running them.",
    "test": "Run specs on timed inputs and saved pages, and compare their rows.",
    "failures": "Show the failures of a spec's last run, by node and cause.",
    "retry": "Continue the failed flows of the last run, with the spec as it is now.",
    "mend": "Propose new selectors for those that a redesign has broken.",
    "accept": "Publish the files that a troubled run has held back, and count it as good.",
    "worker": "Join the runs whose state is in a PostgreSQL database.",
    "daemon": "Run every spec in a folder as a job, with an API and a dashboard.",
    "jobs": "List, start, stop and follow the jobs of a daemon.",
    "learn": "Write a spec from a page and some of its values.",
    "init": "Write a small spec to begin with.",
    "nodes": "List the nodes and functions, or describe one.",
    "types": "Show the keys and types at each node, and the rows of each output.",
    "graph": "Draw a spec, for Mermaid or Graphviz or as JSON.",
    "schema": "Print the JSON Schema of specs, for editors.",
    "try": "Show what a selector gives on a page.",
    "shell": "Try selectors and expressions on a page, and see their types.",
    "lsp": "Serve an editor: diagnostics, types, completion and definitions.",
    "demo": "Crawl a practice shop, served on this machine.",
}
# What people type who are used to other tools.
_FOREIGN_COMMANDS = {
    **dict.fromkeys(["crawl", "runspider", "resume"], "run"),
    **dict.fromkeys(["startproject", "genspider", "new"], "init"),
    **dict.fromkeys(["fetch", "parse"], "try"),
    **dict.fromkeys(["lint", "validate"], "check"),
    "help": "--help",
    "version": "--version",
}
_FOREIGN_OPTIONS = {
    "-a": "an arg is written key=value, with no `-a`",
    "-s": "settings go in the spec, under `http`",
    **dict.fromkeys(["-o", "-O", "--output"], "a `write` node in the spec names the output"),
}


def main() -> NoReturn:
    # Start-up makes many objects and almost no garbage, so the first garbage collection is put off.
    # A check ends before it is due, and a run calls `settle_collector` after its start-up.
    starts_quickly = sys.argv[1:2] in (["check"], ["run"], ["retry"])
    gc.set_threshold(500_000 if starts_quickly else _COLLECT_EVERY, 10, 100)
    prepare_standard_streams()
    try:
        code = _perform(sys.argv[1:])
        sys.stdout.flush()
    except (Refused, StorageError) as error:
        say(f"error: {error}")
        code = REJECTED if isinstance(error, Refused) else STORAGE_FAILED
    except KeyboardInterrupt:
        code = 128 + signal.SIGINT
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.ENOSPC):
            raise
        # The interpreter would try again to print what is left.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 128 + signal.SIGPIPE
        if error.errno == errno.ENOSPC:
            say(f"error: cannot write {error.filename or 'the output'}: {error.strerror}")
            code = STORAGE_FAILED
    gc.freeze()  # This skips the interpreter's slow garbage collection at exit.
    sys.exit(code)


def settle_collector() -> None:
    """Collect garbage as usual from now on, but never look again at what start-up has made."""
    gc.freeze()
    gc.set_threshold(_COLLECT_EVERY)


def _perform(arguments: list[str]) -> int:
    listing = "\n".join(f"  {name:10}{about}" for name, about in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="scraper",
        description=f"A typed language for scraping and data flows.\n\ncommands:\n{listing}",
        epilog="`scraper COMMAND --help` says more about each.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", nargs="?", metavar="COMMAND", help=argparse.SUPPRESS)
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    parser.usage = "scraper COMMAND …"
    chosen = parser.parse_args(arguments[:1])
    if chosen.version:
        from importlib.metadata import version

        print(f"scraper {version('scraper')}")
        return 0
    if chosen.command is None:
        parser.print_help(sys.stderr)
        return REJECTED
    if chosen.command not in COMMANDS:
        parser.error(_no_such_command(chosen.command))
    command = import_module(f"scraper.cli.{chosen.command}")
    parser = argparse.ArgumentParser(
        f"scraper {chosen.command}", description=COMMANDS[chosen.command], allow_abbrev=False
    )
    command.declare(parser)
    options, strays = parser.parse_known_intermixed_args(arguments[1:])
    if strays:
        parser.error(_no_such_option(strays, parser))
    code: int = command.perform(options)
    return code


def _no_such_option(strays: list[str], parser: argparse.ArgumentParser) -> str:
    from scraper.lang.diagnostics import did_you_mean

    word = strays[0].partition("=")[0]
    hint = did_you_mean(word, re.findall(r"--[\w-]+", parser.format_usage()))
    if parser.prog == "scraper run":
        hint = _FOREIGN_OPTIONS.get(word) or hint
        if not hint and word.startswith("--"):
            hint = "an arg of the spec is written key=value, with no dashes"
    return f"unrecognized arguments: {' '.join(strays)}" + (f"; {hint}" if hint else "")


def _no_such_command(word: str) -> str:
    from scraper.lang.diagnostics import did_you_mean

    hint = f"did you mean `scraper run {word}`?" if "." in word else did_you_mean(word, COMMANDS)
    if word in _FOREIGN_COMMANDS:
        hint = f"did you mean `scraper {_FOREIGN_COMMANDS[word]}`?"
    return f"there is no command `{word}`; {hint or 'the commands are ' + ', '.join(COMMANDS)}"
