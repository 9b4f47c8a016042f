"""The options `steps` and `capture`, with which a request drives the browser."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Annotated, Any, Literal, Self, get_args

from scraper.api import (
    BOOL,
    FLOAT,
    INT,
    SECRET,
    STR,
    AtHome,
    Flow,
    Form,
    ListOf,
    Map,
    Page,
    Positive,
    Regex,
    Scope,
    Secret,
    Template,
    option,
)
from scraper.extraction.selectors import Query
from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic
from scraper.nodes.credentials import masked_url, revealed
from scraper.nodes.files import reserve_path, writing
from scraper.nodes.requests import RequestMaker, RequestOptions
from scraper.nodes.selecting import Selection, Selector
from scraper.runtime.facts import Shortfall
from scraper.runtime.services.evidence import keep_evidence
from scraper.typing.options import Verbatim, form_of
from scraper.values.conversions import to_json, to_text
from scraper.web.settings import Request
from scraper.web.steps import KEYS, Action, BrowserStep, Browsing, StepFailure

KeyName = Annotated[str, form_of(Literal[*KEYS])]

_TYPES_OF_WITH = {
    "fill": (STR, INT, FLOAT, SECRET),
    "select": (STR, INT, SECRET, ListOf(STR)),
    "check": (BOOL,),
}
_ACTIONS_WITH_OPTION = {
    "with": tuple(_TYPES_OF_WITH),
    "optional": ("click", "fill", "select", "check", "hover", "scroll", "wait"),
    "repeat": ("click", "scroll"),
    "partial": ("click", "scroll"),
    "download": ("click", "press", "select", "script"),
}


@dataclass(frozen=True)
class _Step:
    click: Selector | None = option(None, help="Click this, once it is shown and not covered.")
    fill: Selector | None = option(None, help="Type `with` into this field, over what it holds.")
    select: Selector | None = option(None, help="Choose by the label or the value in `with`.")
    check: Selector | None = option(None, help="Tick this box, or with `with: false` clear it.")
    hover: Selector | None = option(None, help="Move the pointer onto this.")
    press: KeyName | None = option(None, help="Press a key.")
    scroll: Selector | None = option(None, help="`end`, or an element to scroll through or to.")
    wait: Selector | None = option(None, help="Wait until this is shown.")
    script: Verbatim | None = option(None, help="JavaScript to run in the page.")
    screenshot: Template | None = option(None, help="Save the page at this path, as PNG.")
    with_: Template | None = option(None, help="What to type or choose.")
    optional: bool = option(False, help="Skip the step if the page does not show its element.")
    repeat: Positive | None = option(None, help="Go on while more comes, at most so many times.")
    partial: bool = option(False, help="It is fine if `repeat` ends with more to come.")
    download: Template | None = option(None, help="The path for the file that the step brings.")


@dataclass(frozen=True)
class WrittenStep:
    name: str
    action: Action
    target: Query | None
    options: _Step


_MAPPING = form_of(_Step)


def _read_steps(tree: Any, reading: Any) -> tuple[WrittenStep, ...]:
    steps = (_read_step(n, each, reading) for n, each in enumerate(tree.items, 1))
    return tuple(filter(None, steps))


def _read_step(number: int, tree: Any, reading: Any) -> WrittenStep | None:
    def report(code: str, message: str, span: Any, hint: str | None = None) -> None:
        reading.found.append(Diagnostic(code, message, span, hint))

    options, given = _MAPPING.read(tree, reading), tree.key_spans
    if not given.keys() <= _MAPPING.schema["properties"].keys():
        return None  # The misspelt name has been reported.
    actions = [name for name in given if name in get_args(Action)]
    if not actions:
        report("missing-option", f"a step needs one of {_listed(get_args(Action))}", tree.span)
        return None
    action, *others = actions
    for other in others:
        hint = "begin another step with `- `"
        report("bad-value", f"this step has `{action}` already", given[other], hint)
    for name, takers in _ACTIONS_WITH_OPTION.items():
        if name in given and action not in takers:
            hint = f"it goes with {_listed(takers)}"
            report("unknown-option", f"`{action}` has no option `{name}`", given[name], hint)
    if action in ("fill", "select") and not options.with_:
        report("missing-option", f"`{action}` needs `with`", given[action])
    if options.partial and not options.repeat:
        report("missing-option", "`partial` needs `repeat`", given["partial"])
    if options.download and options.repeat:
        report("bad-value", "a step that downloads cannot `repeat`", given["repeat"])
    subject = getattr(options, action)
    target = subject.query if isinstance(subject, Selection) else None
    if target and not getattr(target, "gives_elements", True):
        message = f"`{action}` takes an element, not its text or an attribute"
        report("bad-selector", message, tree.values[action].span)
    shown = f"{action}: {target.text}" if target else action
    shown = f"{shown}: {subject}" if action == "press" else shown
    is_whole_page = shown == "scroll: end"
    return WrittenStep(
        f"step {number}, `{shown}`", action, None if is_whole_page else target, options
    )


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


_STEPS = {"type": "array", "items": _MAPPING.schema}
StepList = Annotated[tuple[WrittenStep, ...], Form("[step]", _STEPS, _read_steps)]


@dataclass(frozen=True, kw_only=True)
class PageOptions(RequestOptions):
    """The options of a request whose answer becomes `page`."""

    steps: StepList = option((), help="What to do in the rendered page, such as `{click: .more}`.")
    capture: Regex | None = option(
        None, help="Keep the answers to the page's requests for such URLs, at `page.captured`."
    )

    def rendering_if_needed(self) -> Self:
        """Steps wait for the page to come to rest, so any parsed document is ready for them."""
        is_implied = (self.steps or self.capture) and not self.render
        return replace(self, render=":root") if is_implied else self


class Steps:
    """A node's steps, checked once and then filled in for each flow."""

    def __init__(self, scope: Scope, options: PageOptions, maker: RequestMaker) -> None:
        if options.cache:
            message = "a page with `steps` or `capture` is never cached"
            scope.error("bad-value", message, scope.option_span("cache"))
        scope.place.fails.add("missing")
        self._node, self._maker, self._capture = scope.node, maker, options.capture
        self._steps = [(step, *_check(scope, step)) for step in options.steps]

        def shortfall(name: str, what: str, advice: str, if_always: bool = False) -> Shortfall:
            scope.note(fact := Shortfall.of_node(scope.node, name, what, advice, if_always))
            return fact

        self._unfinished = {
            step.name: shortfall(
                step.name,
                f"{step.name}, ended at `repeat: {step.options.repeat}` with more to come",
                "Raise `repeat`, or give the step `partial: true`",
            )
            for step in options.steps
            if step.options.repeat
        }
        advice = "`scraper try --render` shows where a page gets its data"
        self._unmatched = shortfall("capture", "`capture` matched no request", advice, True)
        what = "an answer that `capture` matches did not arrive"
        self._missed = shortfall("answers", what, "It failed, or robots.txt forbids it")

    async def send(self, flow: Flow, request: Request) -> Page | None:
        """As `RequestMaker.send`."""
        run = flow.run
        request.may_act |= bool(self._steps)
        request.browsing = browsing = self._browsing(flow, request)
        try:
            page = await self._maker.send(flow, request)
        except StepFailure as failure:
            raise keep_evidence(run, failure, flow.lineage.is_subflow) from None
        if page is None:
            return None
        for each in page.captured if run.vault else ():
            each.url = masked_url(each.url, run.vault, wholly=False)
        run.counts.update(self._unfinished[name].unmet for name in browsing.unfinished)
        if browsing.has_missed_answers:
            run.counts[self._missed.unmet] += 1
        elif self._capture:
            run.counts[self._unmatched.met if page.captured else self._unmatched.unmet] += 1
        return page

    def _browsing(self, flow: Flow, request: Request) -> Browsing:
        steps, lines, vault = [], [], flow.run.vault
        for step, value_of, path_of in self._steps:
            value, options = value_of(flow.map), step.options
            path = path_of(flow.map) if path_of else None
            steps.append(
                BrowserStep(
                    step.name,
                    step.action,
                    step.target,
                    revealed(value, vault),
                    options.optional,
                    options.repeat,
                    options.partial,
                    path,
                )
            )
            typed = to_json(str(value) if isinstance(value, Secret) else value)
            lines.append(f"{step.name} with {typed}" if options.with_ else step.name)
        lines += [f"capture: {self._capture.text}"] if self._capture else []
        description = vault.mask("; ".join(lines))

        async def save(step: BrowserStep, path: str, content: bytes) -> None:
            with writing(flow, path) as file:
                await file.fill(content)
                if step.download:
                    asked = f"{request.url} {request.body!r} {description}"
                    reserve_path(flow, self._node, path, asked, sha256(content).hexdigest())
                await file.keep()

        captures = self._capture.matches if self._capture else None
        return Browsing(steps, captures, description, vault, save)


def _check(
    scope: Scope, step: WrittenStep
) -> tuple[Callable[[Map], Any], Callable[[Map], str] | None]:
    """What gives the step's value, and the path of its download."""
    options = step.options
    if options.download or options.screenshot:
        scope.note(AtHome)
        scope.place.fails.add("io")
    if options.script:
        scope.place.fails.add("user")
    path = scope.path(options.download) if options.download else None
    if options.screenshot:
        return scope.path(options.screenshot), path
    if not options.with_:
        literal = options.press or options.script or True
        return lambda values: literal, path
    term = options.with_
    if isinstance(term, syntax.Constant) and type(term.value) in (int, float):
        # YAML would make `2.5` of `2.50`.
        term = term if step.action == "check" else syntax.Constant(term.span, term.span.text)
    given = scope.expr(term, *_TYPES_OF_WITH.get(step.action, ()))
    is_number = given.type in (INT, FLOAT)
    return (lambda values: to_text(given(values))) if is_number else given, path


def sender(
    scope: Scope, options: PageOptions, maker: RequestMaker
) -> Callable[[Flow, Request], Awaitable[Page | None]]:
    """What gets the node's page."""
    return Steps(scope, options, maker).send if options.steps or options.capture else maker.send
