from dataclasses import dataclass

from scraper.api import STR, Template, function, node


@function()
def slug(text: str) -> str:
    return text.lower().replace(" ", "-")


@node()
@dataclass(frozen=True)
class Shout:
    shout: Template

    def check(self, scope):
        text = scope.expr(self.shout, STR)
        return lambda flow: flow.run.log(text(flow.map).upper())
