"""Telling people, by mail or in a chat."""

from dataclasses import dataclass

from scraper.api import SECRET, STR, Failure, Flow, Scope, Step, Template, node, option
from scraper.nodes.terms import as_written, static
from scraper.runtime.services.notifying import Addressee, Notifying
from scraper.typing.options import Count
from scraper.values.conversions import to_text
from scraper.values.types import SCALARS

MAX_CHARACTERS = 100_000


@node(
    effect=True,
    fails={"network", "missing", "overrun"},
    example="""
env: [ALERTS]
graphs:
  start:
    - log: Nothing goes wrong here
  alarm:
    - finish: troubled
    - notify: ${outcome.summary}
      title: The shop crawl needs a look
      to: ${env.ALERTS}""",
)
@dataclass(frozen=True)
class Notify:
    """Send plain text by mail, to a chat, or to any other service that Apprise knows.

    The flow fails if it is not delivered. After a crash it may be sent again.
    """

    notify: Template
    to: Template = option(help="An Apprise URL, or several with spaces between. Keep it in `env`.")
    title: Template | None = option(None, help="The subject of a mail, or a heading.")
    retries: Count = option(3, help="How often to try again, after 1 s, 2 s, 4 s and so on.")

    def check(self, scope: Scope) -> Step:
        body = scope.expr(self.notify, *SCALARS)
        heading = self.title and scope.expr(self.title, *SCALARS)
        to = Addressee(as_written(self.to), static(scope, self.to, STR, SECRET), self.retries)
        scope.needs("apprise", "notify")
        scope.note(to)
        scope.note(Notifying)

        async def step(flow: Flow) -> None:
            text = to_text(body(flow.map))
            title = " ".join(to_text(heading(flow.map)).split()) if heading else ""
            if not text.strip():
                raise Failure("missing", "the notification has no text")
            if len(title) + len(text) > MAX_CHARACTERS:
                raise Failure("overrun", f"the text has over {MAX_CHARACTERS:,} characters")
            flow.leave_starting()
            await Notifying.of(flow.run).send(flow, to, *flow.run.masked([title, text]))

        return step
