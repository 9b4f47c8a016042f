"""The rules of docs/semantics.md, as a program. It borrows the product's parser and nothing else.

A configuration is a tuple of flows. A flow that waits holds its children, so a fork is a tree.
`steps` gives every step that a flow can take; capitals in comments name the rules.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from tests.semantics.reference_expressions import Failed, Frozen, decode, evaluate

END = None


class Frame(NamedTuple):
    role: str  # call, try or rest
    node: object
    before: tuple = ()  # of a `try`: the flow's `map` and `bound` as it entered
    retries: int = 0


class Waiting(NamedTuple):
    children: tuple = ()
    results: tuple = ()
    elements: tuple = ()  # those not begun yet, each with its slot


@dataclass(frozen=True)
class Flow:
    at: object  # a node, or END
    map: Frozen
    stack: tuple = ()
    bound: frozenset = frozenset()  # the keys that it has set itself
    slot: object = None
    waiting: Waiting = None
    is_detached_reader: bool = False


class Ended(NamedTuple):
    how: str  # done, stopped, or the kind of a failure
    flow: Flow
    # What the flow becomes if a `try` further out grants a retry.
    again: Flow = None


class Effect(NamedTuple):
    row: object = None
    mark: object = None
    spawn: Flow = None
    failure: str = None  # of an element that costs only itself
    is_contested: bool = False  # another flow's step could change or prevent this one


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


def steps(flow, marks):
    """Each `(outcome, effect)` of one step, where the outcome is a flow or `Ended`."""
    for outcome, effect in wait(flow, marks) if flow.waiting else [move(flow, marks)]:
        is_failure = isinstance(outcome, Ended) and outcome.how not in ("done", "stopped")
        yield recover(outcome) if is_failure else outcome, effect


def recover(ended):
    flow = ended.flow
    for depth, frame in reversed(list(enumerate(flow.stack))):
        form = frame.node.config
        if frame.role != "try" or (form.kinds is not None and ended.how not in form.kinds):
            continue
        if frame.retries:  # RETRY
            stack = list(flow.stack)
            stack[depth] = frame._replace(retries=frame.retries - 1)
            return replace(ended.again, stack=tuple(stack))
        if form.catch:  # CATCH
            values, bound = frame.before
            caught = Flow(flow.at, values, flow.stack[:depth], bound, flow.slot)
            return take_arm(bind(caught, {"error": Frozen(kind=ended.how)}), frame.node, form.catch)
    return ended


def move(flow, marks):
    if flow.at is END:
        if flow.stack and flow.stack[-1].role != "rest":  # RETURN
            return after(replace(flow, stack=flow.stack[:-1]), flow.stack[-1].node), NOTHING
        return Ended("done", flow), NOTHING  # END
    try:
        return run_node(flow, flow.at, flow.at.config, marks)
    except Failed as failed:  # FAIL
        return Ended(failed.kind, flow, flow), NOTHING


def run_node(flow, node, form, marks):
    def value(term):
        return evaluate(term, flow.map)

    def values(terms):
        return {str(key): value(term) for key, term in (terms or {}).items()}

    onward, stopped = after(flow, node), Ended("stopped", flow)
    match node.name:
        case "let":  # MOD
            return bind(onward, values(form.let)), NOTHING
        case "decode":  # MOD
            return bind(onward, {str(form.put): decode(form, flow.map)}), NOTHING
        case "log":  # MOD
            value(form.log)
            return onward, NOTHING
        case "call":  # LOOKUP
            return enter(flow, form.call, Frame("call", node)), NOTHING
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
            sent = Flow(form.dispatch.entry, Frozen({**flow.map, **values(form.with_)}))
            return onward, Effect(spawn=sent)
        case "fork":  # FORK
            branches = [Flow(body.entry, flow.map, slot=n) for n, body in enumerate(form.fork)]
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
        case "each":
            waiting = Waiting(elements=tuple(enumerate(value(form.each))))
            if form.do:  # MAP-JOIN
                return replace(flow, waiting=waiting), NOTHING
            reader = Flow(node, flow.map, waiting=waiting, is_detached_reader=True)  # MAP
            return after(flow, node.siblings[-1]), Effect(spawn=reader)
        case "once":  # MARK
            mark = node, Frozen(key=value(form.once))
            if mark in marks:
                return stopped, NOTHING
            return onward, Effect(mark=mark, is_contested=True)
        case "limit":  # MARK
            passed = sum(owner is node for owner, _ in marks)
            if passed >= value(form.limit):
                return stopped, NOTHING
            return onward, Effect(mark=(node, passed), is_contested=True)
        case "write":  # WRITE
            return onward, Effect(row=value(form.from_), is_contested=True)
        case "sleep" | "throttle":  # TIME
            return onward, NOTHING
    raise NotImplementedError(node.name)


def wait(flow, marks):
    node, form, (children, results, elements) = flow.at, flow.at.config, flow.waiting
    is_fork = node.name == "fork"
    if not children and not elements:
        yield join(replace(flow, waiting=None), node, form, dict(results)), NOTHING
    if elements and len(children) < form.concurrency:  # ELEMENT
        (slot, element), *later = elements
        child = Flow(END, Frozen({**flow.map, str(form.put): element}), slot=slot)
        if form.do:
            child = replace(child, at=form.do.entry)
        else:
            child = after(replace(child, stack=(Frame("rest", node),)), node)
        yield replace(flow, waiting=Waiting((*children, child), results, tuple(later))), NOTHING

    for index, child in enumerate(children):

        def with_child(*new, results=results, index=index):
            others = (*children[:index], *new, *children[index + 1 :])
            return replace(flow, waiting=Waiting(others, results, elements))

        for outcome, effect in steps(child, marks):  # CHILD
            if (effect.spawn or effect.failure) and not flow.is_detached_reader:
                # This flow may yet be cancelled, and then that would not have happened.
                effect = effect._replace(is_contested=True)
            if isinstance(outcome, Flow):
                yield with_child(outcome), effect
                continue
            how, last, again = outcome
            if how == "done":  # REPORT
                try:
                    yield with_child(results=(*results, *report(form, last, is_fork))), effect
                    continue
                except Failed as failed:
                    how, again = failed.kind, last
            if how == "stopped":  # ABORT, or DROP for an element
                yield (Ended(how, flow), CONTESTED) if is_fork else (with_child(), effect)
            elif is_fork or form.collect:  # ABORT
                yield Ended(how, flow, with_child(again)), CONTESTED
            else:  # DROP
                yield with_child(), Effect(failure=how, is_contested=True)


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
