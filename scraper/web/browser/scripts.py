"""Our own JavaScript, and calling it in a tab."""

from functools import cache
from importlib.resources import files
from typing import Any

from scraper.web.browser.devtools import Declined
from scraper.web.browser.tab import Tab

# The attribute by which an element of a numbered snapshot is found again in the tab.
NUMBER = "scraper-number"


@cache
def source(name: str) -> str:
    return files(__package__).joinpath(f"{name}.js").read_text(encoding="utf-8")


async def call(tab: Tab, frame: str, script: str, *arguments: object) -> Any:
    """The result of the function that a script is. Raises `Declined` if the document has gone.

    It runs in an isolated world, which shares the DOM but not the globals that the page's scripts
    may have redefined. The arguments travel as values, so they never become code.
    """
    world = await tab.send("Page.createIsolatedWorld", frameId=frame, worldName="scraper")
    answer = await tab.send(
        "Runtime.callFunctionOn",
        functionDeclaration=source(script),
        executionContextId=world["executionContextId"],
        arguments=[{"value": each} for each in arguments],
        returnByValue=True,
        awaitPromise=True,
    )
    if "exceptionDetails" in answer:
        raise Declined(answer["exceptionDetails"])
    return answer["result"].get("value")
