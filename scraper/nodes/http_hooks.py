"""Checking what `http` names under `middleware` and `transport`."""

from collections.abc import Iterator

from scraper.api import Scope, Template
from scraper.lang import syntax
from scraper.lang.diagnostics import did_you_mean
from scraper.runtime.services.web import HookCall


def hook_calls(scope: Scope, term: Template | None, role: str) -> list[HookCall]:
    """From a name, a record of names with their options, or a list of either."""
    unit, calls = scope.node.graph.unit, []
    known = {name: hook for name, hook in unit.registry.hooks.items() if hook.role == role}
    for name, at, given in _named(scope, term, role) if term else ():
        if not (hook := known.get(name)):
            hint = did_you_mean(name, known) or f"mark a plugin's function with `@{role}`"
            if not unit.lacks_plugin:
                scope.error("unknown-function", f"there is no {role} `{name}`", at, hint)
            continue
        options = {}
        for option, value in given:
            if types := hook.options.get(option.name):
                options[option.name] = scope.expr(value, *types)
            else:
                message = f"`{name}` has no option `{option.name}`"
                meant = did_you_mean(option.name, hook.options)
                scope.error("unknown-option", message, option, meant)
        if len(options) == len(given) and (missing := hook.required - options.keys()):
            scope.error("missing-option", f"`{name}` needs `{min(missing)}`", at)
        calls.append(HookCall(hook, options))
    return calls


Entries = list[tuple[syntax.Name, syntax.Syntax]]


def _named(scope: Scope, term: Template, role: str) -> Iterator[tuple[str, syntax.Syntax, Entries]]:
    for item in term.items if isinstance(term, syntax.ListDisplay) else [term]:
        if isinstance(item, syntax.Constant) and isinstance(item.value, str):
            yield item.value, item, []
        elif (named := _entries(item)) and all(_entries(v) is not None for _, v in named):
            yield from ((name.name, name, _entries(value) or []) for name, value in named)
        elif not isinstance(item, syntax.Invalid):
            message = f"a {role} is written as `name`, or as `name: {{option: value}}`"
            scope.error("bad-value", message, item)


def _entries(term: syntax.Syntax) -> Entries | None:
    if not isinstance(term, syntax.RecordDisplay):
        return None
    named = [(name, value) for name, value in term.entries if name]
    return named if len(named) == len(term.entries) else None
