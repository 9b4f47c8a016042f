"""Timing whole processes, and the environment in which the peers run."""

import os
import subprocess
import sys
import time
import venv
from collections.abc import Callable, Container, Mapping, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
PEERS = Path(__file__).parents[1] / ".venv" / "peers"

Command = list[str | Path]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def peers_python() -> Path:
    """The Python that has the peers, which are installed first if need be."""
    python, installed = PEERS / "bin" / "python", PEERS / REQUIREMENTS.name
    wanted = REQUIREMENTS.read_text()
    if not installed.exists() or installed.read_text() != wanted:
        print(f"Installing the peers in {PEERS}", file=sys.stderr)
        venv.create(PEERS, with_pip=True, symlinks=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "-r", REQUIREMENTS], check=True)
        installed.write_text(wanted)
    return python


def measure(command: Sequence[str | Path], folder: Path, exits: Container[int] = (0,)) -> Cost:
    """Run a command in a folder, from its start to its exit, whose code must be among `exits`.

    Its first run compiles bytecode for the later ones, so leave that one out of the results.
    """
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    log = folder / "output.log"
    with log.open("wb") as output:
        started = time.perf_counter()
        with subprocess.Popen(
            command, cwd=folder, env=env, stdout=output, stderr=output
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - started
    if (code := os.waitstatus_to_exitcode(status)) not in exits:
        sys.exit(f"{' '.join(map(str, command))} exited with {code}:\n{log.read_text()[-4000:]}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def race(
    commands: Mapping[str, Command],
    repeat: int,
    verify: Callable[[str, Path], None],
    measure: Callable[[Command, Path], Cost] = measure,
) -> dict[str, list[Cost]]:
    """Run each command in a new folder, which `verify` is then given, with the command's name."""
    costs: dict[str, list[Cost]] = {name: [] for name in commands}
    # They take turns, so that a slow spell of the machine falls on all alike.
    for turn in ["warm-up", *(f"{number}/{repeat}" for number in range(1, repeat + 1))]:
        for name, command in commands.items():
            with TemporaryDirectory(prefix="race-") as folder:
                cost = measure(command, Path(folder))
                verify(name, Path(folder))
            costs[name].append(cost)
            print(f"{turn} {name}: {cost.seconds:.2f} s, all rows right", file=sys.stderr)
    return {name: runs[1:] for name, runs in costs.items()}


def table(costs: Mapping[str, Sequence[Cost]], count: int, unit: str) -> str:
    """The medians in Markdown, for `count` units of work, and as multiples of the first's."""
    medians = {name: Cost(*map(median, zip(*runs, strict=True))) for name, runs in costs.items()}
    first, baseline = next(iter(medians.items()))
    lines = [
        f"| | Seconds | Range | CPU µs a {unit} | Peak MB "
        f"| Time against {first} | CPU against {first} |",
        "|---|--:|--:|--:|--:|--:|--:|",
    ]
    for name, cost in medians.items():
        spread = f"{min(costs[name]).seconds:.2f}–{max(costs[name]).seconds:.2f}"
        lines.append(
            f"| {name} | {cost.seconds:.2f} | {spread} | {cost.cpu_seconds / count * 1e6:,.1f} "
            f"| {cost.megabytes:.0f} | {cost.seconds / baseline.seconds:.2f}× "
            f"| {cost.cpu_seconds / baseline.cpu_seconds:.2f}× |"
        )
    return "\n".join(lines)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)
