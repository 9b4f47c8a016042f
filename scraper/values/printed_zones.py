"""Time zones as sites print them. One that is named but not understood raises ValueError."""

import re
from datetime import timedelta, timezone, tzinfo

from scraper.values.locales import Language, zone_names

# Those that name one offset. `IST` is Indian, Irish and Israeli time.
_ZONE_HOURS = {
    **dict.fromkeys(("Z", "UT", "UTC", "GMT", "WET"), 0),
    **dict.fromkeys(("CET", "MEZ", "BST", "WEST"), 1),
    **dict.fromkeys(("CEST", "MESZ", "EET"), 2),
    "EEST": 3,
    "MSK": 3,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
    "EDT": -4,
    "EST": -5,
    "CDT": -5,
    "CST": -6,
    "MDT": -6,
    "MST": -7,
    "PDT": -7,
    "PST": -8,
}
_REGIONS = {
    "ET": "America/New_York",
    "CT": "America/Chicago",
    "MT": "America/Denver",
    "PT": "America/Los_Angeles",
}
_SPELT_OUT = {
    "greenwich mean": "GMT",
    "coordinated universal": "UTC",
    "british summer": "BST",
    "central european summer": "CEST",
    "central european standard": "CET",
    "japan standard": "JST",
    **{
        f"{region} {season}".strip(): f"{region[0]}{season[:1]}T".upper()
        for region in ("eastern", "central", "mountain", "pacific")
        for season in ("", "standard", "daylight")
    },
}
_AFTER_CLOCK = re.compile(r"[\s,(\[]*([a-z][a-z. ]*?)(?: time)?\s*(?:[,;|)\]\d]|on\b|\Z)", re.I)
_DATABASE_NAME = re.compile(
    r"\b(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US|Etc)(?:/[\w+-]+)+"
)
# Before the clock, the word for "time" is usually a label, as in "Start time: 9:30".
_ZONE_WORD = re.compile(
    r"(?i:\b(?:time|eastern|pacific|heure|hora|horário|ora|czasu|tijd|tid|времени|мск)\b|zeit\b)"
    r"|时间|時間|시간"
)
_ZONE_ANYWHERE = re.compile(
    rf"\b(?:{'|'.join(each for each in (*_ZONE_HOURS, *_REGIONS) if each != 'Z')}|IST)(?![A-Za-z])"
    r"|(?i:\b(?:utc|gmt|local time)\b)|北京时间|日本時間|한국 ?시간"
)
_UNKNOWN = "its time zone is not one that is understood; leave it out with `regex`"


def abbreviated(name: str, language: Language) -> tzinfo:
    may_be_chinas = name == "CST" and (language() or "").lower().startswith("zh")
    if name in _ZONE_HOURS and not may_be_chinas:
        return timezone(timedelta(hours=_ZONE_HOURS[name]))
    if name in _REGIONS:
        return _from_database(_REGIONS[name])
    raise ValueError("its time zone has no single offset; leave it out with `regex`")


def zone_in_words(before: str, after: str, language: Language) -> tzinfo | None:
    """The zone that the text around a time of day names, if any."""
    if named := _DATABASE_NAME.search(text := f"{before} {after}"):
        return _from_database(named[0])
    if (words := _AFTER_CLOCK.match(after)) and not re.match("[-+]", after[words.end(1) :]):
        name = _SPELT_OUT.get(words[1].lower()) or words[1].replace(".", "").upper()
        if name in _ZONE_HOURS or name in _REGIONS:
            return abbreviated(name, language)
    if _ZONE_WORD.search(after) or _ZONE_ANYWHERE.search(text):
        raise ValueError(_UNKNOWN)
    folded = text.casefold()
    if re.search(r"[^\W\d]{4}", text) and any(name in folded for name in zone_names(language())):
        raise ValueError(_UNKNOWN)
    return None


def _from_database(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(_UNKNOWN) from None
