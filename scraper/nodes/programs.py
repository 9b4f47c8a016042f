"""Running another program."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from scraper.api import (
    INT,
    SECRET,
    STR,
    Duration,
    Expr,
    Failure,
    Flow,
    Key,
    ListOf,
    Map,
    Positive,
    Record,
    Scope,
    Size,
    Step,
    Template,
    node,
    option,
)
from scraper.formats.layout import Layout
from scraper.lang import syntax
from scraper.lang.diagnostics import Diagnostic
from scraper.nodes.terms import as_written
from scraper.runtime.facts import Destination
from scraper.runtime.services.live import Command, Programs
from scraper.typing.finish_forms import Opening
from scraper.values.conversions import describe, to_json, to_text
from scraper.values.types import SCALARS, fits

RESULT = Record({"stdout": STR, "stderr": STR, "code": INT})

_ARGUMENTS = [*SCALARS, *map(ListOf, SCALARS)]
# Matches arguments, each preceded by a NUL, after which an interpreter expects a script: `sh -c`,
# or `bash -euo pipefail -c --`.
_BEFORE_A_SCRIPT = re.compile(
    r"""[\0/] (?: (?:ba|da|k|z|fi)?sh | python[\d.]* | node | perl | ruby )
    (?: \0 (?: --[\w-]+ | [-+]\w*[oOWXIr] ) \0[^-+\0][^\0]*  # an option and its value
      | \0 (?: [-+][^\0]* )?  # a lone option, or an arg, which is empty here and may be one
    )*
    \0 (?: -[a-zA-Z]*[ce] | --eval ) (?: \0-- )? \Z""",
    re.VERBOSE,
)
# What stands around a path within an argument, as in `--file=out.csv` or a shell's `wc <out.csv`.
_AROUND_A_PATH = re.compile(r"""[\s=@<>|;&()'"]+""")
_NOT_WHOLE = "this run writes it, and it has the run's rows only when the run has ended"
_INSTEAD = "give the rows on `stdin`, or run the program in a graph that opens with `finish`"


@dataclass(frozen=True)
class _Argument:
    term: syntax.Syntax
    is_in_finish: bool


@node(
    effect=True,
    fails={"io", "overrun", "convert"},
    example="- exec: [tr, a-z, A-Z]\n  stdin: quiet\n- log: ${result.stdout}",
)
@dataclass(frozen=True)
class Exec:
    """Run a program with a list of arguments and no shell, and wait for it.

    Data cannot choose the program, or pass for an option. After a crash it may run again.
    Outside a `finish` graph, it can be given an output of this run only if that is a database or
    an appended text file.
    """

    exec: list[Template]
    stdin: Template | None = option(None, help="Its input: text as it is, anything else as JSON.")
    put: Key = option("result", help="The key for `{stdout, stderr, code}`.")
    allow: tuple[int, ...] = option((), help="Exit codes, besides 0, that are no failure.")
    env: dict[Key, Template] | None = option(
        None, help="Variables to set. It inherits all but those of the spec's `env`."
    )
    timeout: Duration = option(written="60s", help="How long it may run.")
    max_size: Size = option(written="16MB", help="How much it may print.")
    concurrency: Positive = option(8, help="How many may run at once.")

    def check(self, scope: Scope) -> Step:
        words = self._words(scope)
        stdin = self.stdin and scope.data(self.stdin)
        env = {str(k): scope.expr(v, SECRET, *SCALARS) for k, v in (self.env or {}).items()}
        put = scope.bind(self.put, RESULT)
        scope.note(Programs)
        is_in_finish = scope.place.is_in_finish
        for term in self.exec:
            scope.note(_Argument(term, is_in_finish))

        async def step(flow: Flow) -> None:
            run, values = flow.run, flow.map
            argv, given, text = _argv(words, values), None, ""
            if stdin:
                given = stdin(values)
                text = given if stdin.type is STR else f"{to_json(given)}\n"
            variables = {name: value(values) for name, value in env.items()}
            command = Command(argv, given, text, variables, self.timeout, self.max_size)
            flow.leave_starting()
            outputs = run.state.outputs.named_by(path for word in argv for path in _paths_in(word))
            stale = [each.name for each in outputs if not _shows_rows_so_far(each.layout)]
            if stale and (run.is_cut_short or not is_in_finish):
                message = f"`{argv[0]}` cannot be given {stale[0]}: {_NOT_WHOLE}; {_INSTEAD}"
                raise Failure("io", message, cause=f"cannot be given a file: {_NOT_WHOLE}")
            if outputs:
                await run.state.checkpoint()
            code, *printed = await Programs.of(run).execute(command, scope.node, self.concurrency)
            stdout, stderr = (run.vault.mask(each.decode(errors="replace")) for each in printed)
            if code and code not in self.allow:
                how = f"exited with {code}" if code > 0 else f"was killed by signal {-code}"
                cause, said = f"`{argv[0]}` {how}", stderr.strip()[-300:]
                raise Failure("io", f"{cause}: {said}" if said else cause, cause=cause)
            _require_utf8(printed[0], argv[0])
            values[put] = {"stdout": stdout, "stderr": stderr, "code": code}

        return step

    @staticmethod
    def review(facts: list[object]) -> Iterator[Diagnostic]:
        openings = (fact.place for fact in facts if isinstance(fact, Opening))
        late = [fact for first in openings for place in first.downstream() for fact in place.facts]
        in_run, in_finish = _unfinished_paths(facts), _unfinished_paths(late)
        for argument in (fact for fact in facts if isinstance(fact, _Argument)):
            term, unfinished = argument.term, in_finish if argument.is_in_finish else in_run
            for path in unfinished.intersection(map(os.path.normpath, _paths_in(as_written(term)))):
                if path != "-" and not path.startswith("/dev/"):
                    message = f"a program cannot be given {path}: {_NOT_WHOLE}"
                    yield Diagnostic("bad-value", message, term.span, _INSTEAD)

    def _words(self, scope: Scope) -> list[tuple[Expr, bool]]:
        """Each argument, and whether data could make an option of it."""
        if not self.exec:
            scope.error("bad-value", "`exec` needs a program, as in `[date, -u]`")
        words: list[tuple[Expr, bool]] = []
        before: list[str] = []
        for term in self.exec:
            word = scope.expr(term, *(_ARGUMENTS if before else [STR]))
            if not word.is_static and (not before or _is_script_next(before)):
                what = "a script" if before else "the program"
                hint = "pass data as a later argument, or on `stdin`"
                scope.error("bad-value", f"{what} can only depend on the args", term, hint)
            start = term.parts[0] if isinstance(term, syntax.Text) else None
            has_fixed_start = word.is_static or (isinstance(start, str) and start != "")
            is_text = fits(word.type, STR) or fits(word.type, ListOf(STR))
            words.append((word, is_text and not has_fixed_start and "--" not in before))
            before.append(str(term.value) if isinstance(term, syntax.Constant) else "")
        return words


def _unfinished_paths(facts: list[object]) -> set[str]:
    return {
        os.path.normpath(as_written(fact.path.term))
        for fact in facts
        if isinstance(fact, Destination) and not _shows_rows_so_far(fact.layout)
    }


def _paths_in(argument: str) -> set[str]:
    return {argument, *_AROUND_A_PATH.split(argument)} - {""}


def _shows_rows_so_far(layout: Layout) -> bool:
    return layout.traits.tables or (layout.grows and layout.append)


def _is_script_next(before: list[str]) -> bool:
    return bool(_BEFORE_A_SCRIPT.search("".join(f"\0{word}" for word in before)))


def _argv(words: list[tuple[Expr, bool]], values: Map) -> list[str]:
    argv = []
    for word, may_be_option in words:
        value = word(values)
        for text in map(to_text, value if isinstance(value, list) else [value]):
            if may_be_option and text.startswith("-"):
                cause = "data would pass for an option; put `--` before it, or use `stdin`"
                raise Failure("io", f"{describe(text)}: {cause}", cause=cause)
            argv.append(text)
    return argv


def _require_utf8(stdout: bytes, program: str) -> None:
    try:
        stdout.decode()
    except UnicodeDecodeError as error:
        cause = f"the output of `{program}` is not UTF-8"
        message = f"{cause} at byte {error.start:,}: have it print UTF-8, or pipe it through iconv"
        raise Failure("convert", message, cause=cause) from None
