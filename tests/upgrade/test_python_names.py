"""Each Python name that the manual of commit 2b07c79 shows still works.

plugin.py uses, as that manual does, the names that exist only on the objects of a run.
"""

import inspect
import shutil
from importlib import import_module
from pathlib import Path

import httpx
import pytest
import trio

from scraper import Observer, Refused, Spec, SpecError, StorageError
from tests.support import run, save
from tests.upgrade.shop import Shop

NAMES = {
    "scraper": "Spec Observer Outcome Refused SpecError StorageError load_ipython_extension",
    "scraper.api": """function node option Failure Json Page INT STR STOP Flow Scope Step Key
        Template Shape Duration Size Regex Stream Source Wait BadElement Service AtHome""",
    **{f"scraper.api.{name}": "" for name in ("pages", "web", "inputs", "outputs", "live")},
    "scraper.api.databases": "",
    "scraper.daemon.client": "Client",
    "scraper.web.client": "open_client",
    "scraper.web.settings": "Policy Request",
}
STATISTICS = """status resumed seconds pages cached requests retries bytes rows outputs
    rejected_rows replaced failed failures caught waiting skipped duplicates links_left
    fruitless_follows fields failed_earlier rounds unmatched workers"""
EVENTS = """
streams: {sales: {amount: float}}
graphs:
  start: [{emit: sales, from: {amount: 1}}, fail: on purpose]
  add:
    - listen: sales
    - {window: all, aggregate: {total: "${sum(item.amount)}"}}
    - log: ${item.total}
    - write: totals.jsonl
      from: ${item.total}
"""

pytestmark = pytest.mark.usefixtures("folder")


@pytest.mark.parametrize("module", NAMES)
def test_names_import(module):
    imported = import_module(module)
    assert [name for name in NAMES[module].split() if not hasattr(imported, name)] == []


@pytest.mark.parametrize("module", [name for name in NAMES if name.startswith("scraper.api")])
def test_the_plugin_api_lists_what_it_publishes(module):
    imported = import_module(module)
    assert set(NAMES[module].split()) <= set(imported.__all__) <= set(vars(imported))


def test_specs_diagnostics_and_exceptions():
    spec = Spec.parse("graphs: {start: [log: '${nmae}']}", path="other.yaml")
    [error] = spec.errors
    assert (error.code, str(error.span)) == ("unknown-key", "other.yaml:1:26")
    with pytest.raises(SpecError) as raised:
        spec.run()
    assert raised.value.diagnostics == spec.diagnostics == [error]
    assert issubclass(SpecError, Refused) and issubclass(StorageError, Exception)


def test_the_options_and_the_outcome_of_a_run():
    spec = Spec.load(
        save("- dispatch: [fail: x]\n- let: {a: 1}\n- log: hi\n- {write: a.jsonl, from: 2}")
    )
    options = {"state": "state", "mode": "fresh", "max_requests": 5, "workers": 1, "cluster": None}
    outcome = spec.run({}, env={}, transport=Shop(), is_trial=True, **options)
    assert (outcome.ok, outcome.result, outcome.logs) == (False, {"a": 1}, ["hi"])
    assert outcome.rows == {"a.jsonl": [2]} and not Path("a.jsonl").exists()
    [group] = outcome.failures
    assert (group.kind, group.cause, group.count, len(group.examples)) == ("user", "x", 1, 1)
    assert group.place.startswith("spec.yaml:3:")
    assert [name for name in STATISTICS.split() if not hasattr(outcome.summary, name)] == []


def test_an_observer_and_a_feed():
    heard = {}

    def hearing(name):
        assert hasattr(Observer, name)
        return lambda self, *details: heard.setdefault(name, details)

    methods = ["wrote", "started", "logged", "failed", "emitted", "committed"]
    observer = type("Listener", (Observer,), {name: hearing(name) for name in methods})()

    async def feed(inputs):
        inputs.push("sales", [{"amount": 3}])
        await inputs.stored()

    spec = Spec.parse(EVENTS)
    trio.run(lambda: spec.run_async(observer=observer, feed=feed, stop=trio.Event()))
    assert heard.keys() == set(methods)
    assert (heard["wrote"], heard["logged"]) == (("totals.jsonl", [4.0]), ("4.0",))


def test_a_plugin():
    shutil.copy(Path(__file__).with_name("plugin.py"), ".")
    outcome = run("""
        plugins: [plugin.py]
        graphs:
          start:
            - countdown: 3
              concurrency: 1
            - ticket: number
            - words: ${"to be" if item > 1 else "or"}
              least: 2
            - log: ${item} ${number} ${count} ${size("30x40").width}
    """)
    assert outcome.logs == ["3 1 2 30", "2 2 2 30"]
    assert [(group.kind, group.cause) for group in outcome.failures] == [("convert", "zero")]
    [error] = Spec.parse("plugins: [plugin.py]\ngraphs: {start: [{words: a, least: 0}]}").errors
    assert error.message == "too few"


def test_the_http_client():
    from scraper.web.client import open_client
    from scraper.web.settings import Policy, Request

    async def fetch():
        transport = httpx.MockTransport(lambda request: httpx.Response(200, text="hello"))
        async with open_client(transport=transport) as client:
            return await client.fetch(Request("http://shop.test/", Policy(timeout=5.0)))

    assert trio.run(fetch).url == "http://shop.test/"


def test_the_client_of_the_daemon():
    from scraper.daemon.client import Client

    inspect.signature(Client).bind("jobs")
    client = Client(url="http://127.0.0.1:1", token="unused")
    inspect.signature(client.push).bind("shop", "orders", [])
    inspect.signature(client.follow).bind("shop", output="orders.jsonl")
    inspect.signature(client.frame).bind("shop", stream="orders", last=50, seconds=10, rows=5)
