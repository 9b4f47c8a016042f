"""What a condition tells about which values are not null."""

from scraper.lang import syntax
from scraper.typing.expressions.context import Context, path_of
from scraper.values.types import Record, Type, non_null

Path = tuple[str, ...]


def narrowing(cx: Context, condition: syntax.Syntax, outcome: bool) -> dict[str, Type]:
    """The types that names have once `condition` is known to be `outcome`."""
    types: dict[str, Type] = {}
    for name, *fields in _present(condition, outcome):
        if type_ := types.get(name) or cx.type_of_name(name):
            types[name] = _without_null(type_, fields)
    return types


def _present(condition: syntax.Syntax, outcome: bool) -> set[Path]:
    match condition:
        case syntax.Unary(operator="not", operand=operand):
            return _present(operand, not outcome)
        case syntax.Binary(operator="and" | "or" as operator, left=left, right=right):
            both_hold = outcome == (operator == "and")
            on_left, on_right = _present(left, outcome), _present(right, outcome)
            return on_left | on_right if both_hold else on_left & on_right
        case syntax.Binary(operator="==" | "!=" as operator, left=left, right=right):
            if outcome == (operator == "!="):
                for side, other in ((left, right), (right, left)):
                    if is_null(other) and (path := path_of(side)):
                        return {path}
    return set()


def is_null(term: syntax.Syntax) -> bool:
    return isinstance(term, syntax.Constant) and term.value is None


def _without_null(type_: Type, fields: list[str]) -> Type:
    type_ = non_null(type_)
    if fields and isinstance(type_, Record) and fields[0] in type_.fields:
        inner = _without_null(type_.fields[fields[0]], fields[1:])
        return Record({**type_.fields, fields[0]: inner})
    return type_
