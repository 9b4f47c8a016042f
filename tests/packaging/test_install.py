"""Scraper as a user gets it: installed away from the checkout, with no extras.

No registry is asked. The new environment gets links to the declared dependencies, and to nothing
else, so a module that is imported but not declared is missing there.
"""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support import ROOT, require, save

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
OFFLINE = ["--quiet", "--no-index", "--no-build-isolation", "--no-cache-dir"]
# The modules that import an extra's packages as soon as they are imported themselves.
NEED_AN_EXTRA = (
    r"notebook|notifications|lsp\.|browser\."
    r"|\.(xlsx|workbook|sheet_design|parquet|pdf\w*|postgres\w*|lease|kafka\w*|zeromq|markdown|buckets|sftp)$"
)

pytestmark = pytest.mark.usefixtures("folder")


def link(requirements, into, extras=("",)):
    """Link these packages of the running environment, and all that they need, into a folder."""
    into.mkdir(exist_ok=True)
    for wanted in map(Requirement, requirements):
        if wanted.marker and not any(wanted.marker.evaluate({"extra": each}) for each in extras):
            continue
        package = distribution(wanted.name)
        tops = {file.parts[0] for file in package.files} - {"..", "__pycache__"}
        if new := [top for top in tops if not (into / top).exists()]:
            for top in new:
                (into / top).symlink_to(package.locate_file(top))
            link(package.requires or (), into, ("", *wanted.extras))
    return into


class Environment:
    def __init__(self, home):
        venv.create(home, symlinks=True)
        self.home = home
        packages = sysconfig.get_path("purelib", "venv", {"base": home})
        link(PROJECT["dependencies"], Path(packages))

    def run(self, program, *words, also=()):
        """`also` names packages to lend it for this one command."""
        lent = link(also, self.home / "-".join(["lent", *also]))
        variables = {**os.environ, "PYTHONPATH": str(lent)}
        variables.pop("PYTHONDONTWRITEBYTECODE", None)
        command = [self.home / "bin" / program, *words]
        return subprocess.run(command, env=variables, capture_output=True, text=True, input="")

    def install(self, *words):
        done = self.run(
            "python", "-m", "pip", "install", *OFFLINE, *words, also=["pip", "hatchling"]
        )
        assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    home = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", home]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    environment = Environment(home / "venv")
    environment.install("--no-compile", *home.glob("*.whl"))
    return environment


def assert_that_the_demo_runs(installed):
    done = installed.run("scraper", "demo")
    assert done.returncode == 0, done.stderr
    assert "120 rows, 0 failed" in done.stderr
    assert done.stdout.startswith("name,department,price,stock\n")


def assert_that_it_names(extra, message):
    """The command in the message has to install just what the extra lists."""
    _, said, command = message.partition(f"`{extra}` extra: pip install ")
    assert said, message
    named = set(map(Requirement, shlex.split(command.partition("\n")[0])))
    assert named == set(map(Requirement, PROJECT["optional-dependencies"][extra]))


def test_the_demo_runs_from_a_wheel(installed):
    assert_that_the_demo_runs(installed)


def test_every_module_imports_with_only_the_declared_dependencies(installed):
    script = f"""
import importlib, pathlib, re, sys, scraper
home = pathlib.Path(scraper.__file__).parent
assert home.is_relative_to(sys.prefix), home
for file in home.rglob("*.py"):
    name = ".".join(file.relative_to(home.parent).with_suffix("").parts).removesuffix(".__init__")
    if file.stem != "__main__" and not re.search({NEED_AN_EXTRA!r}, name):
        importlib.import_module(name)
"""
    assert installed.run("python", "-c", script).stderr == ""


@pytest.mark.parametrize("command", ["run spec.yaml", "jobs", "--help"])
def test_only_the_daemon_loads_its_server(installed, command):
    save("- log: hello")
    done = installed.run("python", "-X", "importtime", "-m", "scraper", *command.split())
    assert "scraper.cli" in done.stderr
    assert not re.findall("fastapi|pydantic|hypercorn|prometheus", done.stderr)


def test_the_checker_says_what_a_spec_needs(installed):
    needs = [
        ("pdf", "read: a.pdf"),
        ("xlsx", "read: a.xlsx"),
        ("xlsx", "{write: a.xlsx, from: {a: 1}}"),
        ("parquet", "read: a.parquet"),
        ("parquet", "{write: a.parquet, from: {a: 1}}"),
        ("postgres", "{write: 'postgresql:///shop', table: a, from: {a: 1}}"),
        ("postgres", "{sql: SELECT 1, database: 'postgresql:///shop'}"),
        ("kafka", "subscribe: kafka://127.0.0.1:9092/a"),
        ("kafka", "{publish: 'kafka://127.0.0.1:9092/a', from: a}"),
        ("zeromq", "subscribe: zmq://127.0.0.1:5556"),
    ]
    for number, (_, node) in enumerate(needs):
        save(f"graphs:\n  start:\n    - {node}\n", f"{number}.yaml")
    reports = installed.run("scraper", "check", ".").stdout.split("error[missing-extra]")[1:]
    for (extra, _), report in zip(needs, reports, strict=True):
        assert_that_it_names(extra, report)


def test_half_an_extra_is_not_enough(installed):
    spec = save("- {write: a.xlsx, from: {a: 1}}")
    assert_that_it_names("xlsx", installed.run("scraper", "check", spec, also=["openpyxl"]).stdout)


@pytest.mark.parametrize(
    ("extra", "command"),
    [
        ("lsp", "lsp"),
        ("postgres", "run spec.yaml --state postgresql://127.0.0.1:9/shop"),
        ("postgres", "worker postgresql://127.0.0.1:9/shop"),
        ("cluster", "run spec.yaml --cluster 127.0.0.1:9 --state postgresql://127.0.0.1:9/shop"),
    ],
)
def test_a_command_says_what_it_needs(installed, extra, command):
    save("- log: hello")
    done = installed.run("scraper", *command.split())
    assert done.returncode == 2
    assert_that_it_names(extra, done.stderr)


def test_a_notebook_says_what_it_needs(installed):
    done = installed.run("python", "-c", "import scraper.notebook", also=["ipython"])
    assert_that_it_names("notebook", done.stderr)


# Last, since it puts what is committed in place of what is checked out.
def test_the_demo_runs_from_a_git_url(installed):
    require((ROOT / ".git").exists(), "the git repository")
    installed.install("--no-compile", "--no-deps", "--force-reinstall", f"git+{ROOT.as_uri()}")
    assert_that_the_demo_runs(installed)
