"""The rules of docs/semantics.md, as a program. It borrows the product's parser and nothing else.

A configuration is a tuple of flows. A flow that waits holds its children, so a fork is a tree.
`steps` gives every step that a flow can take; capitals in comments name the rules.
"""

import re
from dataclasses import dataclass, field, replace
from datetime import timedelta
from fnmatch import fnmatch
from functools import lru_cache
from typing import NamedTuple

from tests.semantics import reference_windows, site
from tests.semantics.reference_expressions import (
    EPOCH,
    Failed,
    Frozen,
    decode,
    evaluate,
    require,
    walked,
)

END = None
# No scenario is long enough to reach this cap.
MAX_CARRIES = 10
# After these a flow has a new save point, so it will not fetch the URL that it was sent again.
EFFECTS = {"write", "dispatch", "emit", "once", "limit", "changed", "each", "read", "fork"}


class Frame(NamedTuple):
    role: str  # call, try or rest
    node: object
    before: tuple = ()  # of a `try`: the flow's `map` and `bound` as it entered
    retries: int = 0


class Waiting(NamedTuple):
    children: tuple = ()
    results: tuple = ()
    elements: tuple = ()  # those not begun yet, each with its slot
    to_retry: tuple = ()  # the `Ended` of each failed element that a `try` will run again
    to_catch: str = None  # the kind of failure that is kept for a `catch`


class Lineage(NamedTuple):
    """What a flow hands on to each flow that it starts."""

    depth: int = 0  # links from the first page
    event: object = None  # under `listen`, which has a set of sent URLs for each event
    is_behind_mark: bool = False
    # Its outermost source, its element's index there, and whether a further stream lies between.
    origin: tuple = None


@dataclass(frozen=True)
class Flow:
    at: object  # a node, or END
    map: Frozen
    stack: tuple = ()
    bound: frozenset = frozenset()  # the keys that it has set itself
    slot: object = None
    waiting: Waiting = None
    is_detached_reader: bool = False
    lineage: Lineage = field(default=Lineage())
    side: str = None  # of an event on its way into a `pair`
    sent: tuple = None  # the target and the URL that it was sent, until its first effect
    carries: int = 0  # how often it has gone on after failing
    is_failed_row: bool = False  # it has the page as it was, and so fails again


class Ended(NamedTuple):
    how: str  # done, stopped, or the kind of a failure
    flow: Flow
    # What the flow becomes if it is retried or carried forward.
    again: Flow = None

    @property
    def is_failure(self):
        return self.how not in ("done", "stopped")


class Effect(NamedTuple):
    row: object = None
    marks: dict = None
    spawns: tuple = ()
    failures: tuple = ()  # the `Ended` of an element that costs only itself
    is_contested: bool = False  # another flow's step could change or prevent this one


class World(NamedTuple):
    """All that a step can see beside its own flow."""

    args: Frozen
    entries: list
    memory: dict
    hour: int
    targets_behind_marks: set

    options = staticmethod(lru_cache(maxsize=64)(reference_windows.options))

    def results_of(self, node, change):
        """The effect of a change in a window or a pair. Results inherit nothing but the args."""
        if not (change and change.state):
            return None
        lineage, stack = Lineage(origin=(node, 0, True)), (Frame("rest", node),)
        maps = (Frozen({**self.args, **keys}) for keys in change.results)
        return Effect(
            marks={reference_windows.key_of(node, self): change.state},
            spawns=tuple(after(Flow(END, each, stack, lineage=lineage), node) for each in maps),
            is_contested=change.depends_on_order,
        )


NOTHING = Effect()
CONTESTED = Effect(is_contested=True)


def after(flow, node):
    """NEXT: an arm's last node leads on to what follows its owner, and any other to the end."""
    while node.index + 1 == len(node.siblings):
        body, top = node.within, flow.stack[-1] if flow.stack else None
        if not is_arm(body) or (top and top.role == "rest" and top.node.within is body):
            return replace(flow, at=END)
        node = body.owner
    return replace(flow, at=node.siblings[node.index + 1])


def is_arm(body):
    owner = body and body.owner
    return owner and (owner.name in ("if", "switch") or body is getattr(owner.config, "catch", 0))


def bind(flow, values):
    return replace(flow, map=Frozen({**flow.map, **values}), bound=flow.bound.union(values))


def enter(flow, body, frame):
    return replace(flow, at=body.entry, stack=(*flow.stack, frame))


def take_arm(flow, node, body):
    if body and not body.is_inline:
        return enter(flow, body, Frame("call", node))
    return replace(flow, at=body.entry) if body and body.entry else after(flow, node)


def behind_mark(flow):
    return replace(flow, lineage=flow.lineage._replace(is_behind_mark=True))


def steps(flow, world, outer_tries=()):
    """Each `(outcome, effect)` of one step, where the outcome is a flow or `Ended`."""
    for outcome, effect in wait(flow, world, outer_tries) if flow.waiting else move(flow, world):
        is_failure = isinstance(outcome, Ended) and outcome.is_failure
        yield recover(outcome) if is_failure else outcome, effect


def handles(frame, kind):
    form = frame.node.config
    takes_kind = frame.role == "try" and (form.kinds is None or kind in form.kinds)
    return takes_kind and bool(frame.retries or form.catch)


def recover(ended):
    flow = ended.flow
    for depth, frame in reversed(list(enumerate(flow.stack))):
        if not handles(frame, ended.how):
            continue
        if frame.retries:  # RETRY
            again = restarted(ended.again)
            spent = frame._replace(retries=frame.retries - 1)
            return replace(again, stack=(*flow.stack[:depth], spent, *again.stack[depth + 1 :]))
        values, bound = frame.before  # CATCH
        caught = replace(flow, map=values, stack=flow.stack[:depth], bound=bound, waiting=None)
        caught = bind(caught, {"error": Frozen(kind=ended.how)})
        return take_arm(caught, frame.node, frame.node.config.catch)
    return ended


def restarted(flow):
    """With all its retries back, and with its failed elements under way again."""
    stack = tuple(
        frame._replace(retries=frame.node.config.retries) if frame.role == "try" else frame
        for frame in flow.stack
    )
    if waiting := flow.waiting:
        children = (*waiting.children, *(ended.again for ended in waiting.to_retry))
        waiting = waiting._replace(children=tuple(map(restarted, children)), to_retry=())
    return replace(flow, stack=stack, waiting=waiting)


def is_carried(failed):
    """CARRY: no mark is taken back, so a flow that failed behind a lasting one goes on later."""

    def is_behind_mark(flow):
        children = flow.waiting.children if flow.waiting else ()
        return flow.lineage.is_behind_mark or any(map(is_behind_mark, children))

    return is_behind_mark(restarted(failed)) and failed.carries < MAX_CARRIES


def move(flow, world):
    if flow.at is END:
        if flow.stack and flow.stack[-1].role != "rest":  # RETURN
            return [(after(replace(flow, stack=flow.stack[:-1]), flow.stack[-1].node), NOTHING)]
        return [(Ended("done", flow), NOTHING)]  # END
    try:
        if flow.at.name in ("window", "pair"):
            return gather(flow, flow.at, world)
        moving = replace(flow, sent=None) if flow.sent and flow.at.name in EFFECTS else flow
        return [run_node(moving, flow.at, flow.at.config, world)]
    except Failed as failed:  # FAIL
        return [(Ended(failed.kind, flow, flow), NOTHING)]


def gather(flow, node, world):
    origin = flow.lineage.origin
    if node.name == "pair":
        event = flow.map[flow.side]
        change = reference_windows.arrive_at_pair(node, flow.side, event, origin, world)
    else:
        change = reference_windows.arrive_at_window(node, flow.map, origin, world)
    effect = world.results_of(node, change)
    taken = [(Ended("stopped", flow), effect)] if effect else []
    return taken + [(Ended("late", flow, flow), CONTESTED)] * change.may_be_late


def run_node(flow, node, form, world):
    def value(term):
        return evaluate(term, flow.map)

    def values(terms):
        return {str(key): value(term) for key, term in (terms or {}).items()}

    def mark(key, value=True):
        return Effect(marks={key: value}, is_contested=True)

    onward, stopped, memory = after(flow, node), Ended("stopped", flow), world.memory
    match node.name:
        case "let":  # MOD
            return bind(onward, values(form.let)), NOTHING
        case "decode":  # MOD
            return bind(onward, {str(form.put): decode(form, flow.map)}), NOTHING
        case "log":  # MOD
            value(form.log)
            return onward, NOTHING
        case "fetch":  # MOD
            return fetch(flow, node, value(form.fetch), world)
        case "extract" if form.table:  # MOD and PART
            return extract_table(flow, node)
        case "extract":  # MOD
            return bind(onward, {"item": extract(node, flow.map["page"])}), NOTHING
        case "call":  # LOOKUP
            return enter(bind(flow, values(form.with_)), form.call, Frame("call", node)), NOTHING
        case "goto":  # GOTO
            stack = flow.stack if not flow.stack or flow.stack[-1].role != "rest" else ()
            return replace(flow, at=form.goto.entry, stack=stack), NOTHING
        case "if":  # CHOOSE
            return take_arm(flow, node, form.then if value(form.if_) else form.else_), NOTHING
        case "switch":  # CHOOSE
            chosen = value(form.switch)
            case = str(chosen).lower() if isinstance(chosen, bool) else str(chosen)
            body = form.else_ if chosen is None else form.cases.get(case, form.else_)
            return take_arm(flow, node, body), NOTHING
        case "dispatch":  # DISP
            keys = Frozen({**flow.map, **values(form.with_)})
            return onward, Effect(spawns=(Flow(form.dispatch.entry, keys, lineage=flow.lineage),))
        case "visit":  # DISP and MARK
            return onward, send(flow, form.to, value(form.visit), values(form.with_), 0, world)
        case "follow":  # DISP and MARK
            return onward, send(flow, form.to, links(flow, node), values(form.with_), 1, world)
        case "emit":  # DISP
            return onward, emit(flow, str(form.emit), value(form.from_), world)
        case "fork":  # FORK
            branches = (
                Flow(body.entry, flow.map, slot=n, lineage=flow.lineage)
                for n, body in enumerate(form.fork)
            )
            return replace(flow, waiting=Waiting(tuple(branches))), NOTHING
        case "keep":  # STOP
            return onward if value(form.keep) else stopped, NOTHING
        case "stop":  # STOP
            return stopped, NOTHING
        case "fail":
            value(form.fail)
            raise Failed("user")
        case "try":  # TRY
            frame = Frame("try", node, (flow.map, flow.bound), form.retries)
            return enter(flow, form.try_, frame), NOTHING
        case "each" | "read":
            elements = rows_at(value(form.read)) if node.name == "read" else value(form.each)
            waiting = Waiting(elements=tuple(enumerate(walked(elements))))
            if form.do:  # MAP-JOIN
                return replace(flow, waiting=waiting), NOTHING
            reader = Flow(node, flow.map, waiting=waiting, is_detached_reader=True)  # MAP
            reader = replace(reader, lineage=flow.lineage)
            return after(flow, node.siblings[-1]), Effect(spawns=(reader,))
        case "every":  # MAP, of which each hour sees one element
            keys = Frozen({**flow.map, str(form.put): EPOCH + timedelta(hours=world.hour)})
            lineage = Lineage(origin=(node, world.hour, False))
            return after(Flow(END, keys, (Frame("rest", node),), lineage=lineage), node), NOTHING
        case "once":  # MARK
            key = "lasting" if form.across_runs else "round", node, Frozen(key=value(form.once))
            if key in memory:
                return stopped, NOTHING
            return behind_mark(onward) if form.across_runs else onward, mark(key)
        case "changed":  # MARK
            key = "lasting", node, Frozen(key=form.key and value(form.key))
            new, old = Frozen(value=value(form.changed)), memory.get(key, Frozen())
            if new == old:
                return stopped, CONTESTED
            return behind_mark(bind(onward, {str(form.put): old.get("value")})), mark(key, new)
        case "limit":  # MARK
            passed = memory.get(("round", node), 0)
            if passed >= value(form.limit):
                return stopped, NOTHING
            return onward, mark(("round", node), passed + 1)
        case "write":  # WRITE
            return onward, Effect(row=value(form.from_), is_contested=True)
        case "sleep" | "throttle":  # TIME
            return onward, NOTHING
    raise NotImplementedError(node.name)


def rows_at(url):
    files = (rows for name, rows in site.FILES.items() if fnmatch(name, url.rpartition("/")[2]))
    return tuple(Frozen(n=number) for rows in files for number in rows)


def sent_key(flow, target, url):
    return "round", target, flow.lineage.event, url


def fetch(flow, node, url, world):
    """Only the first node of a target meets a redirect, which counts as sending the new URL."""
    url, effect = url.partition("#")[0], NOTHING
    if site.is_forbidden(url) and node.config.robots is not False:
        return Ended("stopped", flow), NOTHING
    if site.destination(url) != url:
        url = site.destination(url)
        if (key := sent_key(flow, node, url)) in world.memory:
            return Ended("stopped", flow), NOTHING
        effect = Effect(marks={key: True}, is_contested=True)
    page = site.page_at(url, world.hour)
    require(page or 404 in (node.config.allow or ()), "http")
    fields, found = (Frozen(page.fields), tuple(page.links)) if page else (Frozen(), ())
    value = Frozen(url=url, status=200 if page else 404, fields=fields, anchors=found)
    value = Frozen({**value, "links": Frozen(site.link_header_of(url) if page else {})})
    value = Frozen({**value, "cells": site.cells_of(url) if page else ()})
    if node.config.blocked:
        require(not evaluate(node.config.blocked, Frozen({**flow.map, "page": value})), "http")
    return bind(after(flow, node), {str(node.config.put): value}), effect


def extract(node, page):
    """Each generated field selects by a class, and the site has a field for each class."""
    item = Frozen()
    for name, how in node.tree.plain()["extract"].items():
        if how.get("as") == {"price": "int"}:  # One of `site.RECORD_FIELDS`.
            item[name] = Frozen(price=page["fields"].get("number", how["default"]["price"]))
            continue
        found = page["fields"].get(how["css"].removeprefix("."), how.get("default"))
        require(found is not None or how.get("optional"), "missing")
        item[name] = found
    return item


def extract_table(flow, node):
    """The generator puts it in a flow that none waits for, and only the next node reads `items`."""
    cells = flow.map["page"]["cells"]
    good = tuple(Frozen(n=cell, text=str(cell)) for cell in cells if isinstance(cell, int))
    require(good and not flow.is_failed_row, "convert")
    require(
        len(good) == len(cells) or not any(handles(f, "convert") for f in flow.stack), "convert"
    )
    row = Flow(node, flow.map, lineage=flow.lineage, carries=flow.carries, is_failed_row=True)
    failures = (Ended("convert", row, row),) * (len(cells) - len(good))
    return bind(after(flow, node), {"items": good}), Effect(failures=failures)


def links(flow, node):
    how, page = node.tree.plain(), flow.map["page"]
    if flow.lineage.depth >= how.get("depth", 1_000):
        return []
    home = page["url"].rsplit("/", 2)[0]
    urls = [home + link if link.startswith("/") else link for link in page["anchors"]]
    urls = [url for url in urls if how.get("offsite") or url.startswith(home)]
    return [url.partition("#")[0] for url in urls if re.search(how.get("match", ""), url)]


def send(flow, target, urls, extras, deeper, world):
    is_behind = flow.lineage.is_behind_mark or target.entry in world.targets_behind_marks
    lineage = flow.lineage._replace(depth=flow.lineage.depth + deeper, is_behind_mark=is_behind)
    keys = {sent_key(flow, target.entry, url): url for url in urls}
    new = {key: url for key, url in keys.items() if key not in world.memory}
    maps = (Frozen({**flow.map, **extras, "url": url}) for url in new.values())
    entry = target.entry
    spawns = tuple(Flow(entry, each, lineage=lineage, sent=(entry, each["url"])) for each in maps)
    return Effect(marks=dict.fromkeys(new, True), spawns=spawns, is_contested=bool(new))


def emit(flow, stream, event, world):
    # Equal events are told apart by their number.
    count = world.memory.get(key := ("run", stream, event), 0) + 1
    lineage, spawns = flow.lineage._replace(event=(world.hour, stream, event, count)), []
    for node in world.entries:
        if node.name == "listen" and str(node.config.listen) == stream:
            keys = Frozen({**world.args, str(node.config.put): event})
            spawns.append(after(Flow(END, keys, lineage=lineage), node))
        elif node.name == "pair" and stream in map(str, node.config.pair):
            spawns.append(Flow(node, Frozen({stream: event}), lineage=lineage, side=stream))
    return Effect(marks={key: count}, spawns=tuple(spawns))


def wait(flow, world, outer_tries):
    node, form, waiting = flow.at, flow.at.config, flow.waiting
    is_fork, children = node.name == "fork", waiting.children
    tries = (*(frame for frame in reversed(flow.stack) if frame.role == "try"), *outer_tries)
    if not children and not waiting.elements:
        if kind := waiting.to_retry[0].how if waiting.to_retry else waiting.to_catch:  # DEFER
            yield Ended(kind, flow, flow), CONTESTED
        else:
            yield join(replace(flow, waiting=None), node, form, dict(waiting.results)), NOTHING
    if waiting.elements and len(children) < form.concurrency:
        yield begin_element(flow, node, form), NOTHING

    for index, child in enumerate(children):

        def with_child(*new, index=index, **changes):
            others = (*children[:index], *new, *children[index + 1 :])
            return replace(flow, waiting=waiting._replace(children=others, **changes))

        for outcome, effect in steps(child, world, tries):  # CHILD
            if (effect.spawns or effect.marks) and not flow.is_detached_reader:
                # This flow may yet be cancelled, and then that would not have happened.
                effect = effect._replace(is_contested=True)
            if isinstance(outcome, Flow):
                yield with_child(outcome), effect
                continue
            if outcome.how == "done":  # REPORT
                last = outcome.flow
                try:
                    parent = with_child(results=(*waiting.results, *report(form, last, is_fork)))
                except Failed as failed:
                    outcome = Ended(failed.kind, last, last)
                else:
                    takes_mark = last.lineage.is_behind_mark and (is_fork or form.collect)
                    yield behind_mark(parent) if takes_mark else parent, effect
                    continue
            how, contested = outcome.how, effect._replace(is_contested=True)
            if how == "stopped":  # ABORT, or DROP for an element
                yield (Ended(how, flow), contested) if is_fork else (with_child(), effect)
            elif is_fork or form.collect:  # ABORT
                yield Ended(how, flow, with_child(outcome.again)), contested
            elif not (handler := next((each for each in tries if handles(each, how)), None)):
                # DROP. Whether a plain stream's element fails is up to that element alone.
                dropped = effect if flow.is_detached_reader else contested
                yield with_child(), dropped._replace(failures=(*effect.failures, outcome))
            elif handler.retries:  # DEFER
                yield with_child(to_retry=(*waiting.to_retry, outcome)), contested
            else:  # DEFER
                yield with_child(to_catch=furthest_out(waiting.to_catch, how, tries)), contested


def furthest_out(kept, new, tries):
    """Of two kinds of failure, the one whose `catch` is further out, or else the kept one."""

    def distance(kind):
        catches = (n for n, f in enumerate(tries) if handles(f, kind) and f.node.config.catch)
        return next(catches)

    return new if not kept or distance(new) > distance(kept) else kept


def begin_element(flow, node, form):  # ELEMENT
    (slot, element), *later = flow.waiting.elements
    outer = flow.lineage.origin
    lineage = flow.lineage._replace(origin=(*outer[:2], True) if outer else (node, slot, False))
    child = Flow(END, Frozen({**flow.map, str(form.put): element}), slot=slot, lineage=lineage)
    if form.do:
        child = replace(child, at=form.do.entry)
    else:
        child = after(replace(child, stack=(Frame("rest", node),)), node)
    children = (*flow.waiting.children, child)
    return replace(flow, waiting=flow.waiting._replace(children=children, elements=tuple(later)))


def report(form, child, is_fork):
    if is_fork:
        return [(str(key), child.map[key]) for key in form.join if key in child.bound]
    return [(child.slot, evaluate(form.collect, child.map))] if form.collect else []


def join(flow, node, form, results):  # JOIN
    if flow.is_detached_reader:
        return Ended("stopped", flow)
    if node.name == "fork":
        flow = bind(flow, results)
    elif form.collect:
        flow = bind(flow, {str(form.into): tuple(results[slot] for slot in sorted(results))})
    return after(flow, node)
