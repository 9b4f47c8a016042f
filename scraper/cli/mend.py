"""`scraper mend`."""

import argparse

from scraper.cli.running import declare_spec
from scraper.cli.terminal import counted, harmless, say
from scraper.learning.mending import editing
from scraper.learning.mending.proposals import proposals
from scraper.spec import Spec, SpecError
from scraper.store.location import Location
from scraper.values.failures import Refused


def declare(parser: argparse.ArgumentParser) -> None:
    declare_spec(parser)
    parser.add_argument("--write", action="store_true", help="apply the proposals that are sure")


def perform(options: argparse.Namespace) -> int:
    try:
        program = Spec.load(options.spec).as_last_run(options.state).program
    except SpecError as error:
        raise Refused(f"`{options.spec}` has to pass `scraper check` first\n{error}") from None
    folder = Location.of(program.name, options.state).folder
    if not folder.is_dir():
        raise Refused(f"{options.spec} has no run in {folder}")
    found = list(proposals(program, folder))
    if not found:
        say("No selector that worked in the last good run is broken on the pages of the last run.")
        return 0
    for proposal in found:
        say(f"{proposal}\n")
    sure = [each for each in found if not each.doubt]
    for source, text in editing.edited(sure if options.write else found).items():
        print(harmless(editing.diff(source, text)), flush=True)
        if options.write:
            editing.write(source, text)
    share = f"{len(sure)} of {counted(len(found), 'broken selector')}"
    if not sure:
        say("No proposal is sure, so `--write` changes nothing.")
    elif options.write:
        say(f"Mended {share}. `scraper run {options.spec}` begins a new run.")
    else:
        say(f"`scraper mend {options.spec} --write` mends {share}.")
    return int(not options.write or len(sure) < len(found))
