"""Every node and function has an example, which passes the checker and runs."""

import pytest
import trio

from scraper import Observer, Spec
from scraper.built_ins import built_ins
from scraper.cli.demo.shop import serve_shop
from scraper.tools.reference import example_of
from tests.support import require, spec_text

FUNCTIONS = [each for overloads in built_ins().functions.values() for each in overloads]
ENDLESS = {"every", "serve", "subscribe"}


@pytest.fixture(scope="module")
def shop():
    with serve_shop() as url:
        yield url


class Stopper(Observer):
    """Stops a run at its first output, or at once if that would have to come from outside."""

    def __init__(self, kinds):
        self.stop, self.kinds = trio.Event(), kinds

    def started(self, summary):
        if self.kinds & {"serve", "subscribe"}:
            self.stop.set()

    def logged(self, *_):
        if self.kinds & ENDLESS:
            self.stop.set()

    wrote = logged


def example_spec(kind, shop):
    text = spec_text(example_of(kind))
    if "url" in text and "args:" not in text:
        text = f"args: {{url: '{shop}'}}\n{text}"
    return Spec.parse(text)


@pytest.mark.parametrize("name", built_ins().nodes)
def test_a_node(name, shop, folder):
    kind = built_ins().nodes[name]
    assert kind.example and kind.summary
    assert [each for each in kind.option_names[1:] if not kind.options[each].help] == []
    spec = example_spec(kind, shop)
    require(all(each.code != "missing-extra" for each in spec.errors), f"the extra of `{name}`")
    assert spec.diagnostics == []
    kinds = {place.node.name for place in spec.program.places}
    assert name in kinds

    async def run():
        stopper = Stopper(kinds)
        args = {"url": shop} if "url" in spec.program.args else {}
        with trio.fail_after(30):
            env = {"ALERTS": shop.replace("http", "json")}
            return await spec.run_async(args, stop=stopper.stop, observer=stopper, env=env)

    outcome = trio.run(run)
    assert outcome.failures == []
    assert outcome.summary.status == ("stopped" if kinds & ENDLESS else "finished")


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda each: each.name)
def test_a_function(function, folder):
    assert function.example and function.name in function.example
    spec = Spec.parse(
        f"graphs:\n  start:\n    - let:\n        holds: |-\n          ${{{function.example}}}"
    )
    assert spec.diagnostics == []
    assert spec.run().result["holds"] is True


def test_no_option_has_the_name_of_a_node():
    nodes = built_ins().nodes
    assert [
        name for kind in nodes.values() for name in kind.option_names[1:] if name in nodes
    ] == []
