"""Seeded random specs whose rows do not depend on how their flows interleave."""

import itertools
import json
import random

OUTPUTS = ("a.jsonl", "b.csv.gz")


def random_spec(seed):
    maker = _Maker(seed)
    start = [{"let": {"trail": "root", "n": 0}}, *maker.body(3), *maker.body(2), maker.write()]
    return json.dumps({"graphs": {"start": start}}, indent=1)


class _Maker:
    """Every row holds its node's number and a `trail` of the elements and turns that led to it."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = itertools.count()

    def body(self, depth):
        simple = [self.write, self.write, self.wait]
        nested = [
            *(self.fork, self.map_join, self.stream, self.loop, self.catch, self.retry_fork),
            *(self.dispatch, self.once, self.limit, self.visit, self.failing_elements),
        ]
        nodes = []
        for _ in range(self.random.randint(1, 3)):
            if depth and self.random.random() < 0.6:
                nodes += self.random.choice(nested)(depth - 1)
            else:
                nodes.append(self.random.choice(simple)())
        return nodes

    def write(self, trail="${trail}", n="${n}"):
        row = {"node": next(self.numbers), "trail": trail, "n": n}
        return {"write": self.random.choice(OUTPUTS), "from": row}

    def wait(self):
        return {"sleep": "0s"}

    def elements(self):
        return {"each": f"${{range({self.random.randint(0, 3)})}}"}

    def step_in(self):
        return {"let": {"trail": "${trail}/${item}"}}

    def fork(self, depth):
        a, b = f"a{next(self.numbers)}", f"b{next(self.numbers)}"
        left = [*self.body(depth), {"let": {a: "${n + 1}"}}]
        right = [{"let": {b: "${len(trail)}"}}, *self.body(depth)]
        return [{"fork": [left, right], "join": [a, b]}, {"let": {"n": f"${{{a} + {b}}}"}}]

    def map_join(self, depth):
        body = [self.step_in(), *self.body(depth)]
        body.append({"keep": "${len(trail) % 5 != 0}"})
        options = {"do": body, "collect": "${trail}", "concurrency": self.random.randint(1, 3)}
        return [self.elements() | options, self.write(trail="${join(items, ' ')}")]

    def stream(self, depth):
        return [{"call": [self.elements(), self.step_in(), *self.body(depth)]}]

    def loop(self, depth):
        turn = f"turn{next(self.numbers)}"
        # A graph's `goto` would run on past the end of a nested body, so the loop has its own.
        loop = [
            {"let": {turn: 0}},
            {"let": {turn: f"${{{turn} + 1}}", "trail": "${trail}+"}, "label": turn},
            *self.body(depth),
            {"if": f"${{{turn} < 2}}", "then": [{"goto": turn}]},
        ]
        return [{"call": loop}]

    def catch(self, depth):
        body = [*self.body(depth), {"let": {"n": -1}}, {"fail": "on purpose"}]
        return [{"try": body, "catch": self.body(depth), "retries": self.random.randint(0, 2)}]

    def retry_fork(self, depth):
        failing = [*self.body(depth), {"fail": "on purpose"}]
        fork = {"fork": [[{"sleep": "1h"}], failing]}
        return [{"try": [self.write(), fork], "catch": [self.write()], "retries": 1}]

    def dispatch(self, depth):
        return [{"dispatch": self.body(depth), "with": {"trail": "${trail}>"}}]

    def once(self, depth):
        row = self.write(trail="once", n="${item % 2}")
        return [{"call": [self.elements(), self.wait(), {"once": "${item % 2}"}, row]}]

    def limit(self, depth):
        return [{"call": [self.elements(), {"limit": 2}, self.wait(), self.write("limit", 0)]}]

    def visit(self, depth):
        urls = ["http://a.test/", "http://b.test/${n % 2}", "http://a.test/#again"]
        return [{"visit": urls, "to": [self.wait(), self.write("${host(url)}", 0)]}]

    def failing_elements(self, depth):
        body = [self.step_in(), *self.body(depth), {"keep": "${1 // item > 0}"}, self.write()]
        return [self.elements() | {"do": body}]
