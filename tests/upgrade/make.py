"""Have a release leave the folders that the tests resume.

    python -m tests.upgrade.make COMMIT tests/upgrade/format-N [CASE...]

Each run is a process of its own, which imports `scraper` as it was at that commit.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import trio

from scraper import Observer, Spec
from scraper.values.clock import CLOCK
from tests.upgrade.folders import date_inputs, pack
from tests.upgrade.shop import ENV, ITEMS, Shop

HERE = Path(__file__).parent
SECONDS_TO_SETTLE = 4


@dataclass
class Run:
    """Unless it is to `finish`, it is ended once it has done all that it can."""

    end: str = "finish"  # or kill, or stop
    shop: dict = field(default_factory=dict)


def killed_at(*paths, **shop):
    return Run("kill", {"hanging": paths, **shop})


CHEAPER = {"prices": {1: 80}}
ALERT_FAILS = {"broken": ["/alert"], **CHEAPER}
# For each case, its spec and its runs.
CASES = {
    "crawl": ("crawl", [killed_at("/list/2", *(f"/item/{n}" for n in ITEMS[3:]))]),
    "replacing": ("replacing", [Run(shop={"name": "old"}), killed_at("/item/3", "/item/4")]),
    "failures": ("failures", [Run(shop={"broken": ["/broken"]})]),
    "joins": ("joins", [killed_at("/slow")]),
    "windows": ("windows", [killed_at("/slow")]),
    "session": ("session", [Run("stop", {"hanging": ["/basket"]})]),
    "login": ("login", [killed_at("/orders")]),
    "bad-row": ("bad_row", [Run()]),
    "sources": ("sources", [killed_at("/item/3")]),
    "cached": ("cached", [Run()]),
    "lasting-marks": ("prices", [Run()]),
    "alert-pending": ("prices", [Run(), killed_at("/alert", **CHEAPER)]),
    "alert-failed": ("prices", [Run(), Run(shop=ALERT_FAILS)]),
    "alert-failed-in-round": ("prices_hourly", [Run("stop"), Run("stop", ALERT_FAILS)]),
    "alert-failed-across-runs": ("news", [Run(shop={"broken": ["/alert"]})]),
    # The third run takes the failed alert's mark back, and is killed before it passes there again.
    "alert-taken-back": ("prices", [Run(), Run(shop=ALERT_FAILS), killed_at("/item/1")]),
}
INPUTS = {"sources": "id\n1\n2\n3\n4\n", "bad-row": "id\n1\ntwo\n3\n"}


def make(commit, folder, *names):
    with tempfile.TemporaryDirectory() as scratch:
        release = Path(scratch).resolve() / "release"
        archive = subprocess.check_output(["git", "archive", commit, "scraper"])
        shutil.copytree(HERE.parent, release / "tests")
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        for name in names or CASES:
            spec, runs = CASES[name]
            working = release.with_name(name)
            working.mkdir()
            shutil.copy(HERE / f"specs/{spec}.yaml", working / "spec.yaml")
            if name in INPUTS:
                (working / "ids.csv").write_text(INPUTS[name])
                date_inputs(working)
            for number in range(len(runs)):
                command = [sys.executable, "-m", "tests.upgrade.make", "--run", name, str(number)]
                environment = os.environ | {"PYTHONPATH": str(release)}
                subprocess.run(command, cwd=working, env=environment, check=True)
            if name == "crawl":
                tear(working / "items.jsonl")
                tear(working / "items.csv")
            shutil.rmtree(Path(folder, name), ignore_errors=True)
            pack(working, Path(folder, name))


def tear(path):
    """As if the kill had come in the middle of writing the last row."""
    path.write_bytes(path.read_bytes()[:-4])


async def leave(name, number):
    run, stop = CASES[name][1][number], trio.Event()
    # A day apart and long ago, so that a schedule's next tick is always due.
    shift = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=number) - datetime.now(UTC)
    CLOCK.set(lambda: datetime.now(UTC) + shift)

    class Ender(Observer):
        def started(self, summary):
            if run.end != "finish":
                nursery.start_soon(end)

    async def end():
        await trio.sleep(SECONDS_TO_SETTLE)
        stop.set() if run.end == "stop" else os._exit(0)

    async with trio.open_nursery() as nursery:
        options = {"transport": Shop(**run.shop), "env": ENV, "observer": Ender()}
        outcome = await Spec.load("spec.yaml").run_async(stop=stop, **options)
        assert outcome.summary.status == {"finish": "finished", "stop": "stopped"}[run.end]


if __name__ == "__main__":
    if sys.argv[1] == "--run":
        trio.run(leave, sys.argv[2], int(sys.argv[3]))
    else:
        make(*sys.argv[1:])
