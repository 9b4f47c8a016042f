"""The README and the manual are true: their examples run, and what they name exists."""

import argparse
import ast
import dataclasses
import os
import re
import signal
import subprocess
import sys
import time
from importlib import import_module
from pathlib import Path

import pytest
import trio

from scraper import Observer, Spec, Summary
from scraper.cli.demo.shop import serve_shop, shop_pages
from scraper.cli.main import COMMANDS
from scraper.lang.render import render
from scraper.spec import RunOptions
from scraper.testing.experiment import Experiment
from scraper.testing.trial import perform
from tests.docs.manual import PAGES, SHOP, blocks_of, lay_out_files, prose_of, stand_in_web
from tests.support import ROOT, cli, read_csv, require, spec_text

DOCS = ROOT / "docs"
# tests/typing and tests/tools run the examples of the first two. The tutorial is played below,
# and the cookbook in test_cookbook.py.
TESTED_APART = {"diagnostics.md", "reference.md", "tutorial.md", "cookbook.md"}
# Pages whose `console` blocks need no server but the shop.
PLAYED = {"learning.md", "from-curl.md", "testing.md", "try.md"}
# A spec that needs a port, a broker, a database server or a browser is checked, and not run.
NEEDS_MORE = re.compile(r"\b(serve|subscribe|publish|notify|render): |DATABASE_URL|postgresql://")
# What a bare list of nodes may take for granted, besides `url`.
FETCH = "- fetch: ${url}\n"
PRELUDES = ["", FETCH, FETCH + "- extract: {name: h3, price: {css: .price, as: float}}\n"]

every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def shop():
    with serve_shop() as url:
        yield url


class FirstOutput(Observer):
    """Stops a run that would go on for ever."""

    def __init__(self):
        self.stop = trio.Event()

    def logged(self, *_):
        self.stop.set()

    wrote = logged


def checked(block):
    if re.match(r"(#.*\n)*- ", block.text):
        nodes = re.sub(r"\A(#.*\n)+", "", block.text)
        texts = [f"args: {{url: '{SHOP}'}}\n{spec_text(each + nodes)}" for each in PRELUDES]
        texts.insert(0, spec_text(nodes))
    else:
        texts = [block.text]
    name = block.file or f"{re.sub(r'[.:]', '_', block.place)}.yaml"
    spec = min((Spec.parse(text, name) for text in texts), key=lambda each: len(each.errors))
    require(all(each.code != "missing-extra" for each in spec.errors), "an extra")
    assert not spec.diagnostics, "\n".join([block.place, *map(render, spec.diagnostics)])
    return spec


def run_spec(block):
    spec = checked(block)
    if NEEDS_MORE.search(block.text):
        return
    names = re.findall(r"\benv\.(\w+)", block.text)
    options = {"env": dict.fromkeys(names, "stand-in"), "transport": stand_in_web(shop_pages())}
    if "every: " in block.text:
        options |= {"observer": (first := FirstOutput()), "stop": first.stop}
    args = {"url": SHOP} if "url" in spec.program.args and spec.program.args["url"].required else {}
    outcome = trio.run(lambda: spec.run_async(args, **options))
    assert outcome.ok, f"{block.place}: {outcome.failures}"


def run_yaml(block, page):
    if re.search(r"^spec: ", block.text, re.M):
        (path := block.file or Path("example.test.yaml")).write_text(block.text)
        assert perform(Experiment.load(path)).failures == [], block.place
    elif not (block.file and re.search(rf"(imports|extends):.*{block.file}", page.read_text())):
        run_spec(block)


def run_python(block, shop, names):
    text = block.text.replace(SHOP, shop)
    assert not re.search(r"https?://(?!127\.0\.0\.1)", text), f"{block.place}: use the shop"
    code = compile(text, block.place, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    if "scraper.daemon.client" in text:  # With no daemon here, only its names are looked up.
        client = import_module("scraper.daemon.client").Client
        assert all(hasattr(client, name) for name in re.findall(r"daemon\.(\w+)\(", text))
    elif awaited := eval(code, names):
        trio.run(awaiting, awaited)


async def awaiting(coroutine):
    await coroutine


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page.name not in TESTED_APART], ids=lambda page: page.name
)
def test_the_examples_run(page, shop, folder):
    lay_out_files()
    names = {"__name__": "__main__"}
    for block in blocks_of(page):
        if block.file:
            block.file.write_text(block.text)
        if block.is_fragment:
            continue
        if block.language == "yaml":
            run_yaml(block, page)
        elif block.language == "python":
            run_python(block, shop, names)
        elif block.language == "console" and page.name in PLAYED:
            play(block.text.replace("/home/ada", str(folder)).replace(SHOP, shop))


def play(session):
    """Type each command, and compare what it prints. A line with only `…` stands for any lines."""
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", session, re.M):
        is_interrupted = shown.startswith("^C\n")
        printed = type_in(command, is_interrupted)
        pattern = re.escape(shown.removeprefix("^C\n").rstrip() + "\n")
        pattern = pattern.replace("…\\\n", r"(?:.*\n)*")
        pattern = re.sub(r"after\\ [\d\\.]+", r"after [\\d.]+", pattern)
        if is_interrupted:
            pattern = re.sub(r"\d+(\\ (?:page|row))?s?", lambda n: rf"\d+{n[1] or ''}s?", pattern)
        elif "Resuming" in shown and " run " in command:
            pattern = re.sub(r"with.*?waiting", "with .* waiting", pattern, count=1)
        assert re.fullmatch(pattern, printed), f"$ {command}\n{printed}"


def type_in(command, is_interrupted):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with subprocess.Popen(
        f"exec {command}",
        shell=True,
        env={**os.environ, "PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        if is_interrupted:
            rows = Path("products.csv")
            while process.poll() is None and not (rows.exists() and read_csv(rows)):
                time.sleep(0.01)
            process.send_signal(signal.SIGINT)
        return process.communicate()[0]


def test_the_tutorial_from_start_to_end(shop, folder):
    for block in blocks_of(DOCS / "tutorial.md"):
        text = block.text.replace(SHOP, shop).replace("delay: 100ms", "delay: 20ms")
        if block.language == "yaml":
            (spec := block.file).write_text(text)
        elif block.language == "diff":
            old, new = (line[1:] for line in text.splitlines())
            assert old in spec.read_text()
            spec.write_text(spec.read_text().replace(old, new))
        elif block.language == "console":
            play(text)
    names = [row["name"] for row in read_csv("products.csv")]
    assert len(names) == len(set(names)) == 102


def test_the_shop_says_when_its_port_is_taken(shop):
    port = shop.rstrip("/").rpartition(":")[2]
    done = cli("demo", "--serve", "--port", port)
    assert done.returncode == 2
    assert f"cannot serve the shop on port {port}" in done.stderr


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", prose_of(page))
    broken = []
    for link in re.findall(r"(?:\]\(|\b(?:src|href)=\")(?!\w+:)([^)\" ]+)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    paths = re.findall(r"`((?:scraper|tests|specs|benchmarks|docs)/[\w/.]*)`", prose_of(page))
    assert broken + [path for path in paths if not (ROOT / path).exists()] == []


def options_in(parser):
    for action in parser._actions:
        yield from action.option_strings
        if isinstance(action, argparse._SubParsersAction):
            for inner in action.choices.values():
                yield from options_in(inner)


@pytest.fixture(scope="module")
def options():
    parsers = {name: argparse.ArgumentParser() for name in COMMANDS}
    for name, parser in parsers.items():
        import_module(f"scraper.cli.{name}").declare(parser)
    return {name: set(options_in(parser)) for name, parser in parsers.items()}


@every_page
def test_the_commands_and_options_that_it_names_exist(page, options):
    spans = re.findall(r"`([^`]+)`", prose_of(page))
    shells = [each.text for each in blocks_of(page) if each.language in ("sh", "console", "text")]
    for line in spans + "".join(shells).splitlines():
        if typed := re.match(r"(?:\$ )?(?:\w+=\S+ )*scraper ([a-z]+)([^|#&;]*)", line):
            assert typed[1] in options, line
            assert set(re.findall(r"(?<!\S)--[\w-]+", typed[2])) <= options[typed[1]], line
    alone = {span.split()[0] for span in spans if re.match(r"--\w", span)}
    explained = set("".join(shells).split())  # such as an option of `docker`, typed on this page
    assert alone - explained <= set().union(*options.values())


def test_the_lists_of_commands_options_and_statistics_are_complete(options):
    commands, python = (DOCS / "commands.md").read_text(), (DOCS / "python.md").read_text()
    names = [f"scraper {name}" for name in COMMANDS] + sorted(options["run"] - {"-h", "--help"})
    names += [f"{field.name}`" for field in dataclasses.fields(Summary)]
    assert [name for name in names if f"`{name}" not in commands] == []
    assert [name for name in RunOptions.__annotations__ if f"`{name}`" not in python] == []


def test_each_file_in_specs_is_checked_and_run_by_some_test():
    assert cli("check", "--strict", ROOT / "specs").returncode == 0
    tests = "".join(path.read_text() for path in ROOT.glob("tests/*/**/test_*.py"))
    for path in ROOT.glob("specs/**/*.*"):
        stem = path.name.partition(".")[0]
        has_experiment = path.with_name(f"{stem}.test.yaml").exists()  # tests/testing runs all
        is_named = f'{path.name}"' in tests or f'example("{stem}")' in tests
        assert has_experiment or is_named or path.suffix == ".pyc", path
