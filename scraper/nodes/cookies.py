"""Looking into a session, and beginning it anew."""

from dataclasses import dataclass

from scraper.api import (
    SECRET,
    STR,
    AtHome,
    Flow,
    Key,
    ListOf,
    Record,
    Scope,
    Step,
    Template,
    Type,
    node,
    option,
)
from scraper.nodes.requests import session_name
from scraper.runtime.services.web import Web
from scraper.values.types import NEVER, fits, nullable

_COOKIE = Record({"name": STR, "value": STR, "domain": STR, "path": STR})
_TAKES: dict[str, list[Type]] = {
    "name": [STR],
    "value": [STR, SECRET],
    "domain": [STR],
    "path": [nullable(STR)],
}


@node(
    fails={"convert"},
    example="- cookies: default\n"
    "  replace: [{name: theme, value: dark, domain: example.com}]\n"
    "- log: ${cookies}",
)
@dataclass(frozen=True)
class Cookies:
    """List a session's cookies as `{name, value, domain, path}`. Secrets in them are masked.

    Requests that name no session are in the one called `default`.
    """

    cookies: Template
    replace: Template | None = option(
        None, help="First begin the session anew, with these cookies: `[]` for none."
    )
    put: Key = option("cookies", help="The key for the list.")

    def check(self, scope: Scope) -> Step:
        scope.note(Web)
        scope.note(AtHome)
        name_of = session_name(scope, self.cookies)
        given = scope.expr(self.replace) if self.replace else None
        if given and not _is_cookie_list(given.type):
            wanted = "a list of `{name, value, domain}`, with `path` if need be"
            scope.error(
                "type-mismatch", f"`replace` takes {wanted}, not {given.type}", self.replace
            )
        put = scope.bind(self.put, ListOf(_COOKIE))

        def step(flow: Flow) -> None:
            sessions, vault = Web.of(flow.run).client.sessions, flow.run.vault
            name = name_of(flow.map)
            if given:
                cookies = [
                    {**each, "value": vault.reveal(each["value"])} for each in given(flow.map)
                ]
                sessions.replace_by_hand(name, cookies)
                sessions[name].choose(
                    {f"cookie {each['name']}": each["value"] for each in cookies}, vault.mask
                )
            flow.map[put] = [
                {**each, "value": vault.mask(each["value"])} for each in sessions[name].listed()
            ]

        return step


def _is_cookie_list(type_: Type) -> bool:
    item = type_.item if isinstance(type_, ListOf) else None
    if not isinstance(item, Record):
        return NEVER in (type_, item)
    fields = {"path": STR, **item.fields}
    return all(
        name in fields and any(fits(fields[name], each) for each in types)
        for name, types in _TAKES.items()
    )
