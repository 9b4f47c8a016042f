"""Random scenarios in the whole language: a spec, how often it is run, and when it is killed.

Most specs are small and have simple templates, so that their size goes into nodes that wait,
remember and gather. One in twelve comes from `Generator`, whose strength is templates and types.
"""

import json
from random import Random

from tests.semantics.generator import Generator, rebind
from tests.semantics.harness import Scenario
from tests.semantics.site import RECORD_FIELDS, URL

# Whether a flow may fail behind `changed` or `across_runs` when a new run or round follows.
FAILURES_BEHIND_LASTING_MARKS = True

LISTS = ["[1, 2, 3]", "[0, 1]", "[2, 0, 2]", "[3, 1, 0, 2]", "range(3)", "[1, 1]", "[0, 3, 1]"]
NUMBERS = ["@", "@", "@", "@ % 2", "@ + 1", "3 - @"]
TESTS = ["@ > 0", "@ != 1", "@ < 2", "@ % 2 == 0", "@ != 2"]
AGGREGATES = """count(); count(@ > 1); sum(@); sum(@); min(@); max(@); avg(@); first(@); last(@);
    list(@); top(@, 2); sum(@) + count()"""
WINDOWS = [
    *[{"window": "all"}] * 3,
    {"window": 2},
    {"window": 3, "slide": 1},
    {"window": 3, "slide": 2},
    {"window": "30m"},
    {"window": "90m"},
    *[{"window": "2ms", "time": True}] * 2,
    {"window": "2ms", "time": True, "late": "1ms"},
    {"window": "3ms", "time": True, "late": "1h"},
    {"window": "2ms", "time": True, "slide": "1ms", "late": "1ms"},
    {"window": "4ms", "time": True, "slide": "2ms"},
    {"window": "2ms", "time": True, "results": "intervals", "late": "2ms"},
]
STREAMS = ["s", "t"]
MAX_LENGTH = 900


def scenario(seed):
    random = Random(seed)
    if random.random() < 0.08:
        text, repeat, hours = Generator(random).spec(), "run", 1
    else:
        repeat, hours = random.choice(
            [("run", 1)] * 12 + [("run", 2), ("run", 3), ("round", 2), ("round", 3), ("retry", 2)]
        )
        # Flows multiply with each node, and the time to judge them grows faster still.
        generator = EffectsGenerator(random, repeat, hours)
        while len(text := generator.spec()) > MAX_LENGTH:
            pass
        # Whether a retry runs it again depends on troubles, which the reference knows nothing of.
        if repeat != "retry" and Random(text).random() < 0.2:
            spec, row = json.loads(text), generator.row("v0: outcome.failed")
            spec["graphs"]["end"] = [{"finish": "any"}, {"sleep": "1s"}, row]
            text = json.dumps(spec)
    checkpoints, interruptions = 0, []
    if random.random() < 0.3:
        checkpoints = random.choice([0.01, 0.15, 0.4, 1])
        for _ in range(random.choice([1, 1, 2])):
            how = random.choice(["kill", "kill", "kill", "stop"])
            interruptions.append((how, random.randint(3, 2 + 4 * hours)))
    has_shortcuts = random.random() < 0.7
    spills = random.random() < 0.5
    settings = has_shortcuts, checkpoints, tuple(interruptions), spills
    return Scenario(text, repeat, hours, *settings, is_rewritten=random.random() < 0.2)


class EffectsGenerator(Generator):
    """All its values are small numbers, and it makes no slips."""

    names = ("b", "c", "e")

    def __init__(self, random, repeat, hours):
        super().__init__(random)
        self.slip_rate, self.repeat = 0, repeat
        self.has_web = self.chance(0.8 if hours > 1 else 0.4)
        self.has_marks = self.chance(0.7 if hours > 1 else 0.15)
        # A retry is refused if its flows feed a window, and no rule says what a window's
        # result owes to the marks of its events.
        starts_anew = hours > 1 and repeat != "retry"
        may_carry = FAILURES_BEHIND_LASTING_MARKS and self.chance(0.7)
        self.may_fail = may_carry or not (self.has_marks and starts_anew)
        self.goes_on_later = repeat == "retry" or (self.has_marks and starts_anew and may_carry)
        self.has_windows = not self.goes_on_later and self.chance(0.5)
        self.may_append = hours > 1 or self.chance(0.3)
        self.wants_pair = self.has_windows and self.chance(0.15)
        self.has_streams = self.wants_pair or self.chance(0.15)

    def spec(self):
        # An event goes only to a later stream, so that none goes round for ever.
        self.open_streams = STREAMS if self.has_streams else []
        self.graphs, self.emitted, self.size = {}, set(), 0
        keys, start = {"a": "int"}, []
        if self.repeat == "round":
            start = [{"every": "1h"}, {"let": {"d": "${to_millis(item) // 3600000}"}}]
            keys["d"] = "int"
        start += self.pipeline(keys, self.pick([1, 1, 2]), has_source=self.chance(0.8))
        listeners = [0, 0, 0, 1] if self.wants_pair and len(self.emitted) == 2 else [1, 1, 2]
        for n, stream in enumerate(STREAMS):
            self.open_streams = STREAMS[n + 1 :]
            for _ in range(self.pick(listeners) if stream in self.emitted else 0):
                nodes = self.pipeline({"a": "int", "m.v": "int"}, 0, has_source=False)
                self.graphs[f"g{next(self.numbers)}"] = [{"listen": stream, "put": "m"}, *nodes]
        if self.has_windows and len(self.emitted) == 2:
            self.graphs["pairs"] = self.pair()
        streams = (
            {"streams": {name: {"v": "int"} for name in sorted(self.emitted)}}
            if self.emitted
            else {}
        )
        return json.dumps({"args": {"a": 2}, **streams, "graphs": {"start": start, **self.graphs}})

    def type(self, depth=2):
        return "int"

    def template(self, keys, type_):
        return f"${{{self.expression(keys, type_, 0)}}}"

    def expression(self, keys, type_, depth):
        if type_[0] == "[":
            return self.pick(LISTS)
        # The newest keys are the likeliest to differ between flows.
        numbers = [key for key, known in keys.items() if known == "int"]
        key = self.pick(numbers[-1:] * 3 + numbers[-3:])
        if type_ == "bool":
            return self.pick(TESTS).replace("@", key)
        may_fail = self.may_fail and self.chance(0.06)
        return self.pick(["2 // @", "[1, 0][@]"] if may_fail else NUMBERS).replace("@", key)

    def pipeline(self, keys, depth, has_source):
        """A list that runs to the end of its flow, and so may lead into a window."""
        nodes = []
        if has_source:
            source, keys = self.stream(keys)
            nodes = [source]
        if has_source and self.has_marks and self.chance(0.5):
            nodes += self.lasting_mark(keys, 0)
        nodes += self.some_nodes(keys, depth, self.pick([0, 0, 1, 1, 2, 3]))
        if self.open_streams and self.chance(0.7):
            streams = self.open_streams if self.wants_pair else [self.pick(self.open_streams)]
            return [*nodes, *(node for each in streams for node in self.emit(keys, 0, each))]
        if self.has_windows and self.chance(0.8):
            return [*nodes, *self.window(keys)]
        return [*nodes, *self.write(keys, 0)]

    def nodes(self, keys, depth, length=None):
        nodes = self.some_nodes(keys, depth, length or self.pick([0, 1, 1, 2]))
        if length is None and self.chance(0.2):
            ending = self.pick([{"fail": "x"}] * 3 * self.may_fail + [{"stop": "x"}])
            return [*nodes, {"if": self.template(keys, "bool"), "then": [ending]}]
        return nodes + self.write(keys, 0) * (not nodes or self.chance(0.4))

    def some_nodes(self, keys, depth, length):
        simple = [self.let, self.write, self.sleep, self.sleep, self.filter, self.filter]
        simple += [self.lasting_mark] * 4 * self.has_marks + [self.fetch] * 4 * self.has_web
        simple += [self.emit] * bool(self.open_streams)
        control = [self.if_, self.loop, self.dispatch, self.each, self.fork, self.fork]
        control += [self.each_do] * 2 + [self.try_] * 3 * self.may_fail
        control += [self.crawl] * 6 * self.has_web + [self.table] * 2 * self.has_web
        control += [self.read] * self.has_web
        nodes = []
        for _ in range(length):
            self.size += 1
            is_control = depth > 0 and self.size < 6 and self.chance(0.45)
            nodes += self.pick(control if is_control else simple)(keys, depth - 1)
        return nodes

    def body(self, keys, depth):
        return self.nodes(keys, depth)

    def write(self, keys, depth):
        shown = [key for key, type_ in keys.items() if type_ != "page"][-2:]
        return [self.row(", ".join(f"v{n}: {key}" for n, key in enumerate(shown)))]

    def row(self, fields):
        node = super().row(fields)
        return node | {"append": True} if self.may_append else node

    def filter(self, keys, depth):
        keep, once = self.template(keys, "bool"), self.template(keys, "int")
        return [self.pick([{"keep": keep}, {"once": once}, {"limit": 2}])]

    def dispatch(self, keys, depth):
        return [{"dispatch": self.pipeline(dict(keys), depth, self.chance(0.5))}]

    def sleep(self, keys, depth):
        """Often for some flows only, so that others overtake them."""
        nodes = super().sleep(keys, depth)
        return [{"if": self.template(keys, "bool"), "then": nodes}] if self.chance(0.5) else nodes

    def failing_elements(self, keys, depth):
        node, element = self.stream(keys)
        failing = {"if": self.template(element, "bool"), "then": [{"fail": "x"}]}
        return [node | {"do": [failing, *self.nodes(element, depth)]}]

    def try_(self, keys, depth):
        tried, caught = dict(keys), {**keys, "error.kind": "str"}
        body = self.pick([self.failing_elements, self.each_do, self.nodes])(tried, depth)
        if self.chance(0.4):
            # Which map does `catch` see, and which does a retry?
            name = [key for key, type_ in keys.items() if type_ == "int" and "." not in key][-1]
            failing = {"if": self.template(tried, "bool"), "then": [{"fail": "x"}]}
            body = [{"let": {name: f"${{{name} + 1}}"}}, *body, failing]
        node = {"try": body, "retries": self.pick([0, 0, 1])}
        if not node["retries"] or self.chance(0.7):
            # A flow that goes on later does so from its last effect. With a row here, that is
            # never before a request whose failure was caught, and which might succeed by then.
            node["catch"] = self.write(caught, 0)
        if self.chance(0.3):
            node["kinds"] = self.random.sample(["user", "http", "arithmetic", "index"], 2)
        self.meet(keys, tried, caught)
        return [node]

    def lasting_mark(self, keys, depth):
        key, nodes = self.template(keys, "int"), []
        if self.has_web and self.chance(0.7):
            nodes = [self.request(f"{URL}/price/{key}"), self.extract(keys, "number")]
        value = "${item.n}" if nodes else self.template(keys, "int")
        if self.chance(0.4):
            nodes.append({"once": value, "across_runs": True})
        else:
            keys["previous"] = ("?", "int")
            nodes.append({"changed": value} | ({"key": key} if self.chance(0.7) else {}))
        return nodes + (self.setback(keys) if self.goes_on_later and self.chance(0.7) else [])

    def setback(self, keys):
        """A request that fails for an hour or two, in this flow or in one that it starts."""
        url = f"{URL}/flaky/{self.pick([1, 2, self.template(keys, 'int')])}"
        alert = {"fetch": url, "json": 1}
        later = [self.request("${url}"), self.row("v0: url")]
        return self.write(keys, 0) * self.chance(0.5) + self.pick(
            [
                [alert],
                [alert],
                [{"dispatch": [alert, *self.write(keys, 0)]}],
                [{"fork": [[alert], self.write(keys, 0)]}],
                [{"visit": [url], "to": later}],
            ]
        )

    def request(self, url):
        # Most skip robots.txt, which costs a request in each process.
        return {"fetch": url} if self.chance(0.1) else {"fetch": url, "robots": False}

    def fetch(self, keys, depth):
        folder = self.pick(["page", "page", "private"] + ["flaky"] * 3 * self.may_fail)
        node = self.request(f"{URL}/{folder}/{self.template(keys, 'int')}")
        if folder == "flaky" and self.size % 2:
            blocked = f"${{page.url == '{URL}/flaky/0'}}"
            node |= {"blocked": blocked, "patience": "0s", "retries": 0}
        if folder != "private" and self.chance(0.2):
            number = f"${{{self.safe_number(keys)}}}"
            return [node | self.pick([{"json": number}, {"body": f"<n>{number}</n>"}])]
        if self.chance(0.1):
            return [node, self.row("next: page.links.next")]
        return [node, self.extract(keys)] if self.chance(0.5) else [node]

    def read(self, keys, depth):
        inner = dict(keys)
        rebind(inner, {"row": None})
        del inner["row"]
        inner["row.n"] = "int"
        source = {"read": f"{URL}/rows.zip/{self.pick('**ab')}.csv", "robots": False, "put": "row"}
        return [source | {"header": False, "as": {"n": "int"}, "do": self.nodes(inner, depth)}]

    def extract(self, keys, name=None):
        field = {"css": f".{name or self.pick(['number', 'odd'])}", "as": "int"}
        if field["css"] == ".odd" and not (self.may_fail and self.chance(0.4)):
            field["default"] = 0
        rebind(keys, {"item": None})
        del keys["item"]
        keys["item.n"] = "int"
        field |= self.pick([{}, {}, {"main": True}, {"drop": "sup"}])
        fields = {"n": field}
        if self.chance(0.3):
            fields["r"] = {
                **self.pick(RECORD_FIELDS),
                "as": {"price": "int"},
                "default": {"price": 0},
            }
            keys["item.r.price"] = "int"
        return {"extract": fields} | self.pick([{}, {}, {"from": "${page.text}"}])

    def table(self, keys, depth):
        fields = {"n": {"column": "N", "as": "int"}, "text": {"column": "N", "as": "markdown"}}
        page = self.request(f"{URL}/page/{self.template(keys, 'int') if self.may_fail else 0}")
        row = self.row("v0: items[0].n, v1: items[-1].text, v2: len(items)")
        nodes = [page, {"extract": fields, "table": "table"}, row]
        if self.chance(0.3):
            kinds = self.pick([["convert"], ["http"]])
            nodes = [{"try": nodes, "kinds": kinds, "catch": self.write(keys, 0)}]
        return [{"dispatch": [*nodes, *self.write(keys, 0)]}]

    def crawl(self, keys, depth):
        # The target reads no key of the sender's, since a crawl sends its own keys on to itself.
        name, found = f"g{next(self.numbers)}", {"a": "int", "url": "str"}
        target = [self.request("${url}")]
        if self.chance(0.6):
            options = [{"depth": 1}, {"depth": 1, "offsite": True}, {"match": "/(page|moved)/"}]
            follow = {"follow": "a", "to": name, **self.pick([*options, {}])}
            if not self.may_fail:
                follow["match"] = "/(page|moved|private)/"
            target.append(follow)
        target += [self.extract(found)] if self.chance(0.5) else []
        nodes = self.some_nodes(found, 0, self.pick([0, 0, 1]))
        self.graphs[name] = [*target, *nodes, *self.pipeline_end(found)]
        folders = self.random.sample(["page", "page", "moved"], self.pick([1, 2]))
        urls = [f"{URL}/{folder}/{self.template(keys, 'int')}" for folder in folders]
        return [{"visit": urls, "to": name}]

    def pipeline_end(self, keys):
        return self.window(keys) if self.has_windows and self.chance(0.4) else self.write(keys, 0)

    def emit(self, keys, depth, stream=None):
        self.emitted.add(stream := stream or self.pick(self.open_streams))
        return [{"emit": stream, "from": {"v": self.template(keys, "int")}}]

    def safe_number(self, keys):
        """For a node with several templates, since no rule says which of them fails first."""
        may_fail, self.may_fail = self.may_fail, False
        number, self.may_fail = self.expression(keys, "int", 0), may_fail
        return number

    def time(self, millis):
        """The engine has a quicker way for the first form."""
        return self.pick([f"${{from_millis({millis})}}", f"${{from_seconds(({millis}) / 1000)}}"])

    def window(self, keys):
        node, fields = dict(self.pick(WINDOWS)), ["item.x"]
        number = self.safe_number(keys)
        # Early events that are slow must not be taken for late ones.
        slow = [{"if": f"${{{number} < 2}}", "then": [{"sleep": "5ms"}]}] * self.chance(0.4)
        if "time" in node:
            hour = " + 3 * d" if keys.get("d") == "int" else ""
            node["time"] = self.time(number + hour)
            node |= {} if self.may_fail else {"late": "1h"}
        if str(node["window"]).endswith(("m", "ms")):
            fields.append(f"to_millis(item.{self.pick(['start', 'end'])})")
        if self.chance(0.4):
            node["by"] = {"k": f"${{({self.safe_number(keys)}) % 2}}"}
            fields.append("item.k")
        if "results" not in node and self.chance(0.2):
            node["results"] = "running"
        aggregate = self.pick(AGGREGATES.split(";")).strip()
        node["aggregate"] = {"x": f"${{{aggregate.replace('@', self.expression(keys, 'int', 0))}}}"}
        row = self.row(", ".join(f"v{n}: {field}" for n, field in enumerate(fields)))
        if not aggregate.startswith(("count", "sum")):
            return [*slow, node, row]
        return [*slow, node, *self.after_results({"a": "int", "item.x": "int"}, row)]

    def pair(self):
        node = {"pair": STREAMS, "on": {name: f"${{{name}.v % 2}}" for name in STREAMS}}
        if self.chance(0.5):
            node |= {"time": {name: self.time(f"{name}.v") for name in STREAMS}, "within": "1ms"}
            node |= self.pick([{}, {"late": "0ms"}]) if self.may_fail else {"late": "1h"}
        elif self.chance(0.5):
            node["within"] = "30m"
        keys = {"a": "int", "s.v": "int", "t.v": "int"}
        return [node, *self.after_results(keys, *self.write(keys, 0))]

    def after_results(self, keys, row):
        if self.chance(0.6):
            return [row]
        # Under `every`, which round a result belongs to depends on the clock that closes it.
        kept = self.has_windows, self.open_streams
        if self.repeat == "round":
            self.has_windows, self.open_streams = False, []
        nodes = [row] * self.chance(0.5) + self.pipeline(keys, 0, has_source=False)
        self.has_windows, self.open_streams = kept
        return nodes
