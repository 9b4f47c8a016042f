"""Random specs that are well typed, or nearly so.

The generator has only a rough idea of types, and now and then it slips on purpose. Which specs are
well typed is for the checker to say. Every loop is counted, so every spec ends.
"""

import json
import re
from itertools import count

SCALARS = ["int", "str", "bool", "float"]
RECORD = ("record", ("a", "int"), ("b", ("?", "str")))
VOID = "first([{v: v} for v in []])?.v"
MAP_KEYS = "['x', '7']"
KINDS = ["user", "index", "arithmetic", "convert"]
# Texts for `decode`, in which `N` is an int.
DOCUMENTS = {"js": "{v: N, f: g()}; go()", "csv": "v\nN", "xml": "<r v='N'/>", "yaml": "v: N"}
LITERALS = {
    "int": ["0", "1", "1", "2", "2", "3", "5", "(-1)"] * 4 + ["9223372036854775807"],
    "float": ["0.5", "2.0", "(-1.25)", "3"] * 6 + ["1e308"],
    "str": ["'x'", "'7'", "''", "'x y'", "'é,2'"],
    "bool": ["true", "true", "false"],
    "time": ["from_seconds(0)", "from_seconds(86400.5)"],
    "duration": ["0s", "250ms", "90m", "(-1d)", "30d"] * 4 + ["3000000d"],
    "json": [
        f"from_json('{text}')"
        for text in ("1", "true", "null", '"7"', "[1, 2.5]", '{"a": 1, "b": [true, null]}')
    ],
}
# A word between `<` and `>` is an expression of that type. `T` is any one type, and `S` a scalar.
FORMS = {
    "int": """<int> + <int>; <int> - <int>; <int> * <int>; <int> // <int>; <int> % <int>; -<int>;
        <int> ** <int>; len(<[T>); len(<str>); sum(<[int>); abs(<int>); round(<float>); int(<json>);
        int(<str>); int(<float>); min(<int>, <int>); max(<[int>); to_millis(<time>); len(<{T>);
        <duration> // <duration>; weekday(<time>)""",
    "float": """<float> + <int>; <float> * <float>; <int> / <int>; <float> // <float>; -<float>;
        <float> ** <int>; sum(<[float>); abs(<float>); float(<json>); max(<float>, <int>); <int>;
        <duration> / <duration>""",
    "str": """<str> + <str>; upper(<str>); trim(<str>); str(<S>); str(<json>); join(<[S>, <str>);
        <str>[<int>:]; <str>[<int>]; sha256(<str>)[:2]; str(<time>); str(<duration>);
        remove_prefix(<str>, <str>); remove_suffix(<str>, <str>); unquote(quote(<str>));
        hmac(<str>, <str>)[:2]; trim(<str>, <str>)""",
    "bool": """<int> < <int>; <float> >= <int>; <str> <= <str>; <T> == <T>; <T> != <T>; not <bool>;
        <bool> and <bool>; <bool> or <bool>; <T> in <[T>; <str> in <str>; <str> not in <{T>;
        <?T> == null; <json> == <S>; any(<[bool>); all(<[bool>); starts_with(<str>, <str>);
        <time> < <time>; <S> in <[json>; null != <T>; <duration> < <duration>""",
    "time": """from_seconds(<float>); max(<time>, <time>); <time> - <duration>;
        <duration> + <time>; start_of(<time>, 'day'); add_days(<time>, <int>)""",
    "duration": """<time> - <time>; <duration> + <duration>; <duration> - <duration>; -<duration>;
        <duration> * <float>; <int> * <duration>; <duration> / <int>; <duration> % <duration>;
        abs(<duration>); sum(<[duration>); min(<duration>, <duration>)""",
    "json": "<json>.a; <json>[<int>]; <json>[<str>]; <json> ?? <S>; <json>?.b; <json> ?? <[S>",
    ("?", "str"): "find(<str>, '[a-z]+'); <?str>?.upper(); <json>?.str()",
    ("?", "int"): "<?[T>?.len(); <?int>?.abs(); <json>?.int()",
    ("[", "int"): "range(<int> % 4); sort(<[int>)",
    ("[", "str"): "split(<str>, <str>); keys(<{T>); sort(<[str>)",
    ("[", "json"): "[v for v in <json>]; [v.a for v in <json> ?? []]",
    ("[", RECORD): "sort_by(<[R>, 'a'); sort_by(<[R>, <[int>)",
}
# Here `T` is the item of the wanted type, or with `*` the wanted type itself.
GENERIC_FORMS = {
    "*": "<T> if <bool> else <T>; <?T> ?? <T>; <[T>[<int>]; first(<[T>) ?? <T>; {v: <T>, w: <S>}.v",
    "?": "first(<[T>); last(<[T>); <{T>[<str>]; <{T>.x; <T> if <bool> else null; <?V>?.v",
    "[": """<[T> + <[T>; <[T>[<int>:<int>]; <[T>[::<int>]; reverse(<[T>); unique(<[T>);
        flatten(<[[T>); values(<{T>); [p.first for p in zip(<[T>, <[S>)];
        [v for k, v in entries(<{T>)]; [v for v in <[?T> if v != null]""",
    "{": "{**<{T>, x: <T>}; {**<{T>, **<{T>}",
}


class Generator:
    names = ("a", "b", "c", "d", "item")

    def __init__(self, random):
        self.random, self.pick = random, random.choice
        self.slip_rate = random.choice([0, 0.003, 0.015])
        # Rich templates fail early, so half of the specs spend their size on control instead.
        self.depths, self.nesting = random.choice([([0, 1, 1, 2, 2, 3], 2), ([0, 0, 0, 1], 4)])
        self.numbers = count()
        self.graphs = {}
        self.callable = []
        self.functions = None

    def chance(self, probability):
        return self.random.random() < probability

    def slips(self):
        return self.chance(self.slip_rate)

    def spec(self):
        keys = {"a": "int", "b": ("?", "str")}
        self.functions = {}
        start = self.nodes(keys, self.nesting, self.random.randint(2, 6))
        args = {"a": 2, "b": {"as": "str?", "default": self.pick([None, "x"])}}
        return json.dumps(
            {"args": args, "functions": self.functions, "graphs": {"start": start, **self.graphs}}
        )

    def type(self, depth=2):
        if not depth or self.chance(0.5):
            return self.pick([*SCALARS, "int", "str", "json", "time", "duration", RECORD])
        return wrap(self.pick("??[[{"), self.type(depth - 1))

    def template(self, keys, type_):
        if type_ == "str" and self.chance(0.3):
            return f"<${{{self.expression(keys, self.pick(SCALARS), 1)}}}>"
        return f"${{{self.expression(keys, type_, self.pick(self.depths))}}}"

    def expression(self, keys, type_, depth):
        if self.slips():
            near = [wrap("?", type_), "float", self.type()]
            return self.pick([self.pick(self.names), self.expression(keys, self.pick(near), depth)])
        paths = list(paths_in(keys))
        fitting = [path for path, known in paths if type_ in (known, wrap("?", known))]
        if fitting and self.chance(0.4 if depth else 0.8):
            return self.pick(fitting)
        if self.chance(0.002):
            return self.pick(["[][0]", f"({VOID} ?? [][0])", "sort_by([1], [][0])"])
        if not depth or self.chance(0.15):
            return self.literal(keys, type_, depth)
        if self.functions is not None and self.chance(0.1):
            return self.function_call(keys, type_, depth - 1)
        if self.chance(0.2) and (guard := self.guard(keys)):
            test, narrowed, holds = guard
            arms = [self.expression(known, type_, depth - 1) for known in (narrowed, keys)]
            if type_ == "bool":
                return f"({test} {'and' if holds else 'or'} {arms[0]})"
            return f"({arms[not holds]} if {test} else {arms[holds]})"
        if type_[0] in ("[", "{") and self.chance(0.3):
            return self.comprehension(keys, type_, depth - 1)
        choices = [(GENERIC_FORMS["*"], type_)]
        if type_ in FORMS:
            choices += [(FORMS[type_], self.type(1))] * 3
        if type_[0] in GENERIC_FORMS:
            choices += [(GENERIC_FORMS[type_[0]], type_[1])] * 2
        forms, any_type = self.pick(choices)
        return f"({self.fill(self.pick(forms.split(';')).strip(), keys, any_type, depth - 1)})"

    def function_call(self, keys, type_, depth):
        """The call of a new function, whose parameters may have the names of the caller's keys."""
        names = self.random.sample(self.names, self.pick([1, 2]))
        parameters, name = {each: self.type(1) for each in names}, f"f{next(self.numbers)}"
        body = self.expression(parameters, type_, depth)
        self.functions[f"{name}({', '.join(names)})"] = f"${{{body}}}"
        first, *rest = (self.expression(keys, each, depth) for each in parameters.values())
        if type_[0] == "?" and self.chance(0.5):
            return f"({first})?.{name}({', '.join(rest)})"
        return f"{name}({', '.join([first, *rest])})"

    def fill(self, form, keys, any_type, depth):
        named = {"T": any_type, "S": self.pick(SCALARS), "R": RECORD}
        named["V"] = ("record", ("v", any_type))

        def hole(found):
            type_ = named.get(found[2], found[2])
            for container in reversed(found[1]):
                type_ = wrap(container, type_)
            return self.expression(keys, type_, depth)

        return re.sub(r"<([?[{]*)(\w+)>", hole, form)

    def literal(self, keys, type_, depth):
        def part(of):
            return self.expression(keys, of, max(depth - 1, 0))

        match type_:
            case ("?", item):
                return (
                    f"({part(item)} if {self.pick(LITERALS['bool'])} else null)"
                    if self.chance(0.8)
                    else "null"
                )
            case ("[", item):
                return f"[{', '.join(part(item) for _ in range(self.pick([0, 1, 2, 2, 3, 3])))}]"
            case ("{", item):
                return f"{{k: {part(item)} for k in {self.pick(['[]', MAP_KEYS, MAP_KEYS])}}}"
            case ("record", *fields):
                fields = self.random.sample(fields, len(fields))
                return f"{{{', '.join(f'{name}: {part(of)}' for name, of in fields)}}}"
        return self.pick(LITERALS[type_])

    def comprehension(self, keys, type_, depth):
        clauses = []
        for _ in range(self.pick([1, 1, 2])):
            name, item = self.pick([*self.names, "v"]), self.type(1)
            clauses.append(f"for {name} in {self.expression(keys, ('[', item), depth)}")
            keys = {**keys, name: item}
            if self.chance(0.5):
                test, keys, _ = self.condition(keys, must_hold=True)
                clauses.append(f"if {test}")
        body = f"{self.expression(keys, type_[1], depth)} {' '.join(clauses)}"
        return f"[{body}]" if type_[0] == "[" else f"{{{self.expression(keys, 'str', 0)}: {body}}}"

    def guard(self, keys, must_hold=False):
        """A test for null, the keys once it has ruled null out, and the outcome that does so."""
        if nullable := [(path, known) for path, known in paths_in(keys) if known[0] == "?"]:
            path, (_, item) = self.pick(nullable)
            tests = [("@ != null", True), ("(not null == @)", True), ("(@ != null and ?)", True)]
            if not must_hold:
                tests += [("@ == null", False), ("(@ == null or ?)", False)]
            test, holds = self.pick(tests)
            if self.chance(10 * self.slip_rate):
                test = self.pick(["@ == null", "@ != null", "(@ != null or ?)"])
            test = test.replace("?", self.expression(keys, "bool", 0)).replace("@", path)
            return test, {**keys, path: item}, holds
        return None

    def condition(self, keys, must_hold=False):
        guard = self.chance(0.5) and self.guard(keys, must_hold)
        return guard or (self.expression(keys, "bool", 1), keys, True)

    def nodes(self, keys, depth, length=None):
        """A list of nodes. `keys` becomes what is known after it."""
        simple = (
            [self.let, self.write, self.sleep] * 4 + [self.filter] * 3 + [self.let, self.decode]
        )
        control = [self.if_, self.if_, self.switch, self.call, self.dispatch, self.loop, self.goto]
        control += [self.fork, self.try_, self.each, self.each_do] * 2
        listed = []
        for _ in range(self.random.randint(0, 3) if length is None else length):
            listed += self.pick(control if depth and self.chance(0.5) else simple)(keys, depth - 1)
        if length is None and self.chance(0.15):
            return [*listed, {self.pick(["fail", "fail", "stop"]): "x"}]
        return listed + self.write(keys, 0) * self.chance(0.6)

    def body(self, keys, depth):
        if self.callable and self.chance(0.15):
            address, needs, gives = self.pick(self.callable)
            if needs.items() <= keys.items() or self.chance(0.3):
                keys.update(gives)
                return address
        needs, nodes = dict(keys), self.nodes(keys, depth)
        return self.graph(nodes, needs, keys) if nodes and self.chance(0.2) else nodes

    def graph(self, nodes, needs, gives):
        address = name = f"g{next(self.numbers)}"
        if self.chance(0.3):
            address += "." + nodes[0].setdefault("label", f"l{next(self.numbers)}")
            nodes = [{"fail": "skipped"}, *nodes]
        self.graphs[name] = nodes
        self.callable.append((address, needs, dict(gives)))
        return address

    def meet(self, keys, *ways):
        """What all the ways agree on or, by a slip, all that one of them has."""
        if self.chance(10 * self.slip_rate):
            ways = [self.pick(ways)]
        agreed = {k: t for k, t in ways[0].items() if all(way.get(k) == t for way in ways)}
        keys.clear()
        keys.update(agreed)

    def let(self, keys, depth):
        names = self.random.sample(self.names, self.pick([1, 1, 2]))
        types = {k: keys[k] if k in keys and self.chance(0.6) else self.type() for k in names}
        node = {"let": {name: self.template(keys, type_) for name, type_ in types.items()}}
        rebind(keys, types)
        return [node]

    def write(self, keys, depth):
        type_ = self.pick([*keys.values(), self.type()])
        return [self.row(f"value: {self.expression(keys, type_, self.pick(self.depths))}")]

    def row(self, fields):
        """As text, so that rows of every type can go to one file, which then shows their order."""
        record = f"{{at: {next(self.numbers)}, {fields}}}"
        return {"write": "rows.jsonl", "from": f"${{to_json({record})}}"}

    def decode(self, keys, depth):
        if self.chance(0.3):
            format, text = self.pick(list(DOCUMENTS.items()))
            text = text.replace("N", f"${{{self.expression(keys, 'int', 1)}}}")
            shape, type_ = {"v": "int"}, ("record", ("v", "int"))
            if format == "csv":
                shape, type_ = [shape], ("[", type_)
            rebind(keys, {"item": type_})
            return [{"decode": text, "format": format, "as": shape}]
        shape, type_ = self.pick([("json", "json"), ("int?", ("?", "int")), ("str", "str")])
        if self.chance(0.3):
            shape, type_ = f"[{shape}]", ("[", type_)
        source = self.template(keys, ("[", "json") if shape[0] == "[" else "json")
        rebind(keys, {"item": type_})
        return [{"decode": source, "as": shape}]

    def filter(self, keys, depth):
        if self.chance(0.5):
            test, narrowed, _ = self.condition(keys, must_hold=True)
            keys.update(narrowed)
            return [{"keep": f"${{{test}}}"}]
        once, log = (self.template(keys, self.type(1)) for _ in range(2))
        return [self.pick([{"once": once}, {"limit": self.pick([1, 2, 3])}, {"log": log}])]

    def sleep(self, keys, depth):
        # Long enough, at times, for a checkpoint to store the flows that wait.
        return [
            self.pick([{"sleep": f"{self.pick([1, 2, 5, 300])}ms"}] * 4 + [{"throttle": "9/s"}])
        ]

    def if_(self, keys, depth):
        test, narrowed, holds = self.condition(keys)
        ways = {
            "then" if holds else "else": dict(narrowed),
            "else" if holds else "then": dict(keys),
        }
        arms = self.pick([["then"], ["else"], ["then", "else"], ["then", "else"]])
        node = {"if": f"${{{test}}}", **{arm: self.body(ways[arm], depth) for arm in arms}}
        self.meet(keys, *ways.values())
        return [node]

    def switch(self, keys, depth):
        type_, cases = self.pick([("int", ["1", "2"]), ("str", ["x", "7"]), ("bool", ["true"])])
        node = {"switch": self.template(keys, self.pick([type_, ("?", type_)]))}
        ways = {case: dict(keys) for case in [*cases, "else"]}
        node["cases"] = {case: self.body(ways[case], depth) for case in cases}
        if self.chance(0.5):
            node["else"] = self.body(ways["else"], depth)
        self.meet(keys, *ways.values())
        return [node]

    def call(self, keys, depth):
        given = {"with": self.let(keys, depth)[0]["let"]} if self.chance(0.3) else {}
        return [{"call": self.body(keys, depth), **given}]

    def dispatch(self, keys, depth):
        sent = dict(keys)
        extras = self.let(sent, depth)[0]["let"] if self.chance(0.5) else {}
        return [{"dispatch": self.body(sent, depth), "with": extras}]

    def loop(self, keys, depth):
        turn, before = f"n{next(self.numbers)}", dict(keys)
        head = {"let": {turn: f"${{{turn} + 1}}"}, "label": turn}
        keys[turn] = "int"
        body = self.nodes(keys, depth, self.pick([1, 2]))
        # Most turns leave each key with the type that the next turn expects.
        changed = {k: t for k, t in before.items() if keys.get(k) != t and k in self.names}
        if changed and not self.chance(10 * self.slip_rate):
            body.append({"let": {k: self.template(keys, t) for k, t in changed.items()}})
            rebind(keys, changed)
        back = {"if": f"${{{turn} < 2}}", "then": [{"goto": turn}]}
        return [{"let": {turn: 0}}, head, *body, back]

    def goto(self, keys, depth):
        test, way = self.template(keys, "bool"), dict(keys)
        if self.chance(0.5):
            target = self.graph(self.nodes(way, depth, 1), dict(keys), way)
            return [{"if": test, "then": [{"goto": target}]}]
        # Forwards, into the middle of an inline list.
        label, landed = f"l{next(self.numbers)}", dict(keys)
        inner = [{"log": "x"}, {"log": "y", "label": label}, *self.nodes(landed, depth, 1)]
        around = self.pick([{"if": "${false}", "then": inner}, {"call": inner}])
        self.meet(keys, keys.copy(), landed)
        return [{"if": test, "then": [{"goto": label}]}, around]

    def fork(self, keys, depth):
        branches, joined = [], {}
        for _ in range(self.pick([1, 2, 2, 3])):
            way = dict(keys)
            branch = self.body(way, depth)
            if isinstance(branch, list) and self.chance(0.7):
                key = self.pick(self.names) if self.slips() else f"j{next(self.numbers)}"
                joined[key] = self.type()
                setting = {"let": {key: self.template(way, joined[key])}}
                if self.chance(10 * self.slip_rate):
                    setting = {"if": self.template(way, "bool"), "then": [setting]}
                branch.append(setting)
            branches.append(branch)
        if self.chance(5 * self.slip_rate):
            joined[self.pick(self.names)] = "int"
        rebind(keys, joined)
        return [{"fork": branches, "join": list(joined)}]

    def try_(self, keys, depth):
        tried, caught = dict(keys), {**keys, "error.kind": "str"}
        node = {"try": self.body(tried, depth), "retries": self.pick([0, 0, 1, 2])}
        if not node["retries"] or self.chance(0.7):
            node["catch"] = self.body(caught, depth)
        if self.chance(0.4):
            node["kinds"] = self.random.sample(KINDS, 2)
        self.meet(keys, tried, caught)
        return [node]

    def stream(self, keys):
        put, item = self.pick(self.names), self.type(1)
        source = "json" if item == "json" and self.chance(0.5) else ("[", item)
        node = {"each": self.template(keys, source), "put": put}
        if self.chance(0.3):
            node["concurrency"] = self.pick([1, 2])
        element = dict(keys)
        rebind(element, {put: item})
        return node, element

    def each(self, keys, depth):
        node, element = self.stream(keys)
        rest = [node, *self.nodes(element, depth)]
        if self.chance(0.15):
            keys.update(element)
            return rest
        return [self.pick([{"call": rest}, {"if": "${true}", "then": rest}])]

    def each_do(self, keys, depth):
        node, element = self.stream(keys)
        node["do"] = self.body(element, depth)
        if self.chance(0.6):
            into, item = self.pick(self.names), self.type(1)
            node |= {"collect": self.template(element, item), "into": into}
            rebind(keys, {into: ("[", item)})
        return [node]


def wrap(container, item):
    return item if container == "?" and (item == "json" or item[0] == "?") else (container, item)


def rebind(keys, types):
    for path in [path for path in keys if path.partition(".")[0] in types]:
        del keys[path]
    keys.update(types)


def paths_in(keys):
    """Keys and the fields of records. A field that has been narrowed is listed in `keys` itself."""
    for key, type_ in keys.items():
        yield key, type_
        if type_[0] == "record":
            yield from ((f"{key}.{n}", t) for n, t in type_[1:] if f"{key}.{n}" not in keys)
