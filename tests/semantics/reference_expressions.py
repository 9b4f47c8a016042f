"""What an expression evaluates to, by a plain walk over its tree.

Values are hashable: lists are tuples, and maps and records are `Frozen`.
"""

import hashlib
import hmac
import json
import math
import operator
import re
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from fractions import Fraction
from urllib.parse import quote, unquote

from scraper.lang import syntax

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Overloading is resolved by types: this maps a term to the names of the types that it was given.
TYPES_OF = ContextVar("TYPES_OF")
# The functions of the spec by name, and its args, which are all that they see besides parameters.
DEFINED = ContextVar("DEFINED", default=(None, None))


class Failed(Exception):
    def __init__(self, kind):
        self.kind = kind


class Undecided(Exception):
    """The reference cannot say what is allowed."""


class Frozen(dict):
    def __hash__(self):
        return hash(frozenset(self.items()))

    def __eq__(self, other):
        return equal(self, other)

    def __ne__(self, other):
        return not equal(self, other)


def freeze(value):
    if isinstance(value, dict):
        return Frozen({key: freeze(part) for key, part in value.items()})
    return tuple(map(freeze, value)) if isinstance(value, list) else value


def equal(a, b):
    if isinstance(a, dict) or isinstance(b, dict):
        return type(a) is type(b) and a.keys() == b.keys() and all(equal(a[k], b[k]) for k in a)
    if isinstance(a, tuple) and isinstance(b, tuple):
        return len(a) == len(b) and all(map(equal, a, b))
    return a == b and isinstance(a, bool) == isinstance(b, bool)


def is_typed(term, *names):
    answers = {name in names for name in TYPES_OF.get()[term] - {"never"}}
    if len(answers) > 1:
        raise Undecided("a term is overloaded differently for two callers")
    return any(answers)


def require(condition, kind):
    if not condition:
        raise Failed(kind)


def number(value, term):
    if is_typed(term, "duration", "duration?"):
        require(abs(value) <= 10_000 * 366 * 86_400, "arithmetic")
        value = round(value, 6)
        return int(value) if value == int(value) else value
    if is_typed(term, "float", "float?"):
        require(math.isfinite(value), "arithmetic")
        return float(value)
    require(-(2**63) <= value < 2**63, "arithmetic")
    return value


def text(value):
    require(value is not None and not isinstance(value, tuple | dict), "convert")
    if isinstance(value, datetime):
        return value.isoformat()[:-6] + "Z"
    return json.dumps(value) if isinstance(value, bool) else str(value)


def evaluate(term, keys):
    def value(part):
        return evaluate(part, keys)

    match term:
        case syntax.Constant():
            return term.value
        case syntax.Duration():
            return term.seconds
        case syntax.Text():
            return "".join(p if isinstance(p, str) else text(value(p)) for p in term.parts)
        case syntax.Name():
            return keys[term.name]
        case syntax.Field():
            owner = value(term.owner)
            return owner.get(term.name.name) if isinstance(owner, dict) else None
        case syntax.Index():
            return item(value(term.owner), value(term.index), is_typed(term.owner, "json"))
        case syntax.Slice():
            owner = value(term.owner)
            bounds = [bound and value(bound) for bound in (term.start, term.stop, term.step)]
            require(bounds[2] != 0, "index")
            return owner[slice(*bounds)]
        case syntax.Unary(operator="not"):
            return not value(term.operand)
        case syntax.Unary():
            return number(-value(term.operand), term)
        case syntax.Binary(operator="and"):
            return value(term.left) and value(term.right)
        case syntax.Binary(operator="or"):
            return value(term.left) or value(term.right)
        case syntax.Binary(operator="??"):
            return left if (left := value(term.left)) is not None else value(term.right)
        case syntax.Binary():
            return binary(term, value(term.left), value(term.right))
        case syntax.Conditional():
            return value(term.then if value(term.condition) else term.otherwise)
        case syntax.ListDisplay():
            return tuple(map(value, term.items))
        case syntax.RecordDisplay():
            record = Frozen()
            for name, part in term.entries:
                record.update({name.name: value(part)} if name else value(part))
            return record
        case syntax.Comprehension(key=None):
            return tuple(evaluate(term.value, inner) for inner in loops(term.clauses, keys))
        case syntax.Comprehension():
            turns = loops(term.clauses, keys)
            return Frozen((evaluate(term.key, k), evaluate(term.value, k)) for k in turns)
        case syntax.Call() if term in keys:  # An aggregator, whose window has worked it out.
            return keys[term]
        case syntax.Call():
            first = value(term.arguments[0])
            if term.optional and first is None:
                return None
            name, (defined, args) = term.function.name, DEFINED.get()
            if function := defined and defined.get(name):
                given = zip(
                    function.parameters, [first, *map(value, term.arguments[1:])], strict=True
                )
                return evaluate(function.body, {**args, **dict(given)})
            result = FUNCTIONS[name](first, *map(value, term.arguments[1:]))
            return number(result, term) if name in ("abs", "sum", "round", "int") else result


def item(owner, index, is_json):
    if isinstance(owner, dict):
        return owner.get(index)
    if is_json and not (isinstance(owner, tuple) and isinstance(index, int)):
        return None
    is_there = -len(owner) <= index < len(owner)
    require(is_there or is_json, "index")
    return owner[index] if is_there else None


def walked(value):
    require(isinstance(value, tuple), "convert")
    return value


def loops(clauses, keys):
    if not clauses:
        yield keys
        return
    names = [name.name for name in clauses[0].names]
    for element in walked(evaluate(clauses[0].source, keys)):
        parts = element.values() if len(names) > 1 else [element]
        inner = {**keys, **dict(zip(names, parts, strict=True))}
        if all(evaluate(condition, inner) for condition in clauses[0].conditions):
            yield from loops(clauses[1:], inner)


ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}
DIVISIONS = {"/": operator.truediv, "//": operator.floordiv, "%": operator.mod}


def binary(term, left, right):
    symbol = term.operator
    if symbol in ("==", "!="):
        return equal(left, right) == (symbol == "==")
    if symbol in ("in", "not in"):
        is_list = isinstance(right, tuple)
        is_in = any(equal(left, each) for each in right) if is_list else left in right
        return is_in == (symbol == "in")
    if symbol in ORDERINGS:
        return ORDERINGS[symbol](left, right)
    if isinstance(left, str | tuple):
        return left + right
    if isinstance(right, datetime):
        return number((left - right).total_seconds(), term) if symbol == "-" else later(right, left)
    if isinstance(left, datetime):
        return later(left, right if symbol == "+" else -right)
    if symbol in DIVISIONS and is_typed(term.right, "duration"):
        require(right != 0, "arithmetic")
        exact = DIVISIONS[symbol](*(Fraction(round(each * 10**6), 10**6) for each in (left, right)))
        return number(exact if symbol == "//" else float(exact), term)
    if symbol == "**":
        return number(power(left, right, is_typed(term, "float")), term)
    require(symbol in ARITHMETIC or right != 0, "arithmetic")
    return number((ARITHMETIC | DIVISIONS)[symbol](left, right), term)


def power(base, exponent, is_float):
    if not is_float:
        require(exponent >= 0 and (abs(base) < 2 or exponent < 64), "arithmetic")
        return base**exponent
    try:
        return math.pow(base, exponent)
    except (ValueError, OverflowError):
        raise Failed("arithmetic") from None


def convert(value, shape):
    """`shape` is as a spec writes it."""
    if shape.endswith("?"):
        is_absent = value is None or (value == "" and shape != "str?")
        return None if is_absent else convert(value, shape[:-1])
    if shape.startswith("["):
        require(isinstance(value, tuple), "convert")
        return tuple(convert(each, shape[1:-1]) for each in value)
    if shape == "json":
        return value
    require(type(value) in (str, int, float), "convert")
    if shape == "str":
        return str(value)
    if isinstance(value, str):
        require(re.fullmatch(r"\s*[-+]?(\d+\.?\d*|\.\d+)\s*", value), "convert")
        value = int(value) if "." not in value else float(value)
    if shape == "float":
        return float(value)
    require(value == int(value) and -(2**63) <= value < 2**63, "convert")
    require(type(value) is int or abs(value) <= 2**53, "convert")
    return int(value)


def decode(form, keys):
    value = evaluate(form.decode, keys)
    if form.format != "json":  # Each generated document holds one number.
        record = Frozen(v=convert(re.search(r"-?\d[\d.e+]*|$", value)[0], "int"))
        return (record,) if form.format == "csv" else record
    return convert(from_json(value) if is_typed(form.decode, "str") else value, str(form.as_))


def from_json(source):
    try:
        return freeze(json.loads(source, parse_int=lambda d: int(d) if fits_int(d) else d))
    except ValueError:
        raise Failed("convert") from None


def fits_int(digits):
    return -(2**63) <= int(digits) < 2**63


def as_data(value):
    """Only rows are made with `to_json`, and they are compared as the data that the text holds."""
    if isinstance(value, dict):
        return Frozen({key: as_data(part) for key, part in value.items()})
    if isinstance(value, tuple):
        return tuple(map(as_data, value))
    return text(value) if isinstance(value, datetime) else value


def length(value):
    require(isinstance(value, str | tuple | dict), "convert")
    return len(value)


def extreme(choose):
    def call(*arguments):
        items = arguments[0] if len(arguments) == 1 else arguments
        require(items, "arithmetic")
        return choose(items)

    return call


def sort_by(items, by):
    keys = [each[by] for each in items] if isinstance(by, str) else by
    require(len(keys) == len(items), "index")
    return tuple(each for _, _, each in sorted(zip(keys, range(len(keys)), items, strict=True)))


def pairs(firsts, seconds):
    require(len(firsts) == len(seconds), "index")
    return tuple(Frozen(first=x, second=y) for x, y in zip(firsts, seconds, strict=True))


def later(time, seconds):
    try:
        return time + timedelta(seconds=seconds)
    except OverflowError:
        raise Failed("arithmetic") from None


def total(numbers):
    if all(type(each) is int for each in numbers):
        return sum(numbers)
    try:
        return math.fsum(numbers)
    except OverflowError:
        raise Failed("arithmetic") from None


def rounded(x):
    whole = math.trunc(x)
    return whole + (x - whole >= 0.5) - (x - whole <= -0.5)


FUNCTIONS = {
    "len": length,
    "str": text,
    "int": lambda x: int(x) if isinstance(x, int | float) else convert(x, "int"),
    "float": lambda x: float(x) if isinstance(x, bool) else convert(x, "float"),
    "from_json": from_json,
    "to_json": as_data,
    "sha256": lambda s: hashlib.sha256(s.encode()).hexdigest(),
    "upper": str.upper,
    "trim": str.strip,
    "starts_with": str.startswith,
    "split": lambda s, by: tuple(s.split(by) if by else s),
    "join": lambda items, by: by.join(map(text, items)),
    "find": lambda s, regex: found[0] if (found := re.search(regex, s)) else None,
    "abs": abs,
    "round": rounded,
    "sum": total,
    "min": extreme(min),
    "max": extreme(max),
    "first": lambda items: items[0] if items else None,
    "last": lambda items: items[-1] if items else None,
    "sort": lambda items: tuple(sorted(items)),
    "sort_by": sort_by,
    "reverse": lambda items: items[::-1],
    "unique": lambda xs: tuple(x for n, x in enumerate(xs) if not any(equal(x, y) for y in xs[:n])),
    "flatten": lambda lists: sum(lists, ()),
    "zip": pairs,
    "range": lambda stop: tuple(range(stop)),
    "any": any,
    "all": all,
    "keys": tuple,
    "values": lambda entries: tuple(entries.values()),
    "entries": lambda entries: tuple(Frozen(key=k, value=v) for k, v in entries.items()),
    "from_seconds": lambda seconds: later(EPOCH, seconds),
    "add_days": lambda time, days: later(time, days * 86_400),
    "start_of": lambda time, _: time.replace(hour=0, minute=0, second=0, microsecond=0),
    "weekday": datetime.isoweekday,
    "remove_prefix": str.removeprefix,
    "remove_suffix": str.removesuffix,
    "quote": lambda s: quote(s, safe=""),
    "unquote": unquote,
    "hmac": lambda key, s: hmac.digest(key.encode(), s.encode(), "sha256").hex(),
    "from_millis": lambda count: EPOCH + timedelta(milliseconds=count),
    "to_millis": lambda time: (time - EPOCH) // timedelta(milliseconds=1),
}
