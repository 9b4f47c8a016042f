"""What a run counts. The counts are stored with each checkpoint, and so cover every resume."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

Topic = Literal["field", "follow", "expectation", "node", "output"]


class CountKey(NamedTuple):
    """The key of a count that is kept for each field, `follow`, node or output."""

    topic: Topic
    outcome: str
    name: str


# A total of the whole run, such as `pages`, has a plain name.
Counts: TypeAlias = Counter[str | CountKey]


def by_name(counts: Counts, topic: Topic) -> dict[str, dict[str, int]]:
    found: dict[str, dict[str, int]] = {}
    for key, count in counts.items():
        if isinstance(key, CountKey) and key.topic == topic:
            found.setdefault(key.name, {})[key.outcome] = count
    return found


def counts_to_data(counts: Mapping[str | CountKey, int]) -> list[Any]:
    return [[key if isinstance(key, str) else [*key], count] for key, count in counts.items()]


def counts_from_data(data: list[Any]) -> Counts:
    return Counter({key if isinstance(key, str) else CountKey(*key): count for key, count in data})
