"""How far a class or an id can be relied on, judged by the name alone."""

import re
from functools import lru_cache

_IDENTIFIER = re.compile(r"-?[^\W\d][\w-]*")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")
# CSS modules end a written name with a hash: `Card_title__x7Fq2`, `_title_1x9ab_12`.
_HASHED = re.compile(r"([A-Za-z][\w-]*?(?:__|--|-sc-))([\w-]{5,8})|(_[A-Za-z-]{3,}_)(\w{5}_\d+)")
_FROM_A_TOOL = re.compile(r"(?:css|sc|jsx|svelte|astro|emotion|ng|jss|yui)[-_]")
# A number of a post or a product, a hash, or letters in random case.
_RANDOM = re.compile(
    r"\d{3}|\d[a-zA-Z]+\d|^e[a-z]{6,7}\d\d?$|\d[a-zA-Z]{3}|(?:[A-Z][a-z]?){3}[A-Z]"
)
_RANDOM_CASE = re.compile(r"[a-z]{1,2}(?:[A-Z]+[a-z]{0,2}){2,}")
_LOOKS = re.compile(
    r"""(?x)
    -?[mp][trblxyse]?-.* | [a-z]-.* | .*(?:\d|--).*
    | (?:col|row|grid|flex|border|rounded|shadow|btn|fa|icon|small|medium|large|xs|sm|md|lg|xl)
        (?:-.*)?
    | (?:gap|space|text|font|bg|align|justify|items|self|leading|tracking|max|min|float|pull|list
        |overflow|position|order|opacity|display|size|style|color|theme|layout)-.*
    | (?:.*[-_])?(?:left|right|center|centered|top|bottom|bold|italic|normal|uppercase|underline
        |clear|clearfix|cf|block|inline|relative|absolute|fixed|sticky|hidden|visible|full|wide
        |narrow|dark|light|padding|margin|unstyled|mobile|desktop|red|green|blue|gr[ae]y|white)
    """
)
_VAGUE = re.compile(
    r"..?|[a-z]{4,}\d|(?:.*[-_])?(?:wrap|wrapper|container|inner|outer|holder|group|column|box)"
)
# These tell of one page or one moment, so the next page may well have another.
_STATE = re.compile(
    r"""(?x)(?:is|has|no|not|with|tag|category|format|status)-.*
    | (?:.*[-_])?(?:active|selected|current|open|show|first|last|odd|even|loaded|lazy|checked
        |disabled|(?:in|outof|out-of|in-)stock|one|two|three|four|five)"""
)


def words(text: str) -> set[str]:
    """The words of a name in any style, in lower case and without a plural's ending."""
    return {re.sub("(?<=...)e?s$|(?<=...)e$", "", word.lower()) for word in _WORD.findall(text)}


@lru_cache(4096)
def is_generated(name: str) -> bool:
    """Whether a tool or a database made it up, so that the next build or page will differ."""
    if not _IDENTIFIER.fullmatch(name) or _FROM_A_TOOL.match(name) or written_part(name):
        return True
    parts = re.split("[-_]", name)
    return any(_RANDOM.search(part) or _RANDOM_CASE.fullmatch(part) for part in parts)


def written_part(name: str) -> str | None:
    """What stays of a name when the hash at its end changes, if it has one."""
    if not (parts := _HASHED.fullmatch(name)):
        return None
    start, end = filter(None, parts.groups())
    is_words = re.fullmatch(r"[A-Z]?[a-z]+(?:[-_][a-z]+|[A-Z][a-z]{2,})*(?:-\d+)?", end)
    return None if is_words else start


@lru_cache(4096)
def name_cost(name: str) -> float:
    """1 for a name that says what a thing is, and more for one that says how it looks now."""
    name = name.lower()
    if _STATE.fullmatch(name):
        return 4.5
    if _VAGUE.fullmatch(name):
        return 3 if _LOOKS.fullmatch(name.rstrip("0123456789")) else 1.6
    return 3 if _LOOKS.fullmatch(name) else 1
