"""Time zones as sites print them. One that is named but not understood raises ValueError."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import TypeAlias

from scraper.extraction.dates.words import CLOCK_MARK, Words, any_of, key_of, tidy
from scraper.values import lazy
from scraper.values.failures import Failure
from scraper.values.zones import in_zone, zone_named

# A zone, or a name whose meaning depends on the spec's zone: an abbreviation or a city's zone.
Named: TypeAlias = tzinfo | str

# The abbreviations that have one offset. `IST` is left out: it is Indian, Irish and Israeli time.
_ZONE_HOURS = {
    **dict.fromkeys(("Z", "UT", "UTC", "GMT", "WET"), 0),
    **dict.fromkeys(("CET", "MEZ", "BST", "WEST"), 1),
    **dict.fromkeys(("CEST", "MESZ", "EET"), 2),
    **dict.fromkeys(("EEST", "MSK"), 3),
    **dict.fromkeys(("JST", "KST"), 9),
    "WIB": 7,
    "WITA": 8,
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
_ALSO_WORDS = ("WEST", "WET")
# In capitals an abbreviation is known by its form. In lower case it has to be one of these.
_OTHER_ABBREVIATIONS = re.compile(
    "(?:A|AC|AK|AW|H|I|IR|N|NZ)[SD]T|(?:BR|CL|GS|HK|IC|MY|NP|PH|PK|SAS|SG|TR)T|AOE|TSI|ZULU"
)
# Cities that people name their zone by, though the IANA database does not.
_OTHER_CITIES = {"brasília": "America/Sao_Paulo", "beijing": "Asia/Shanghai"}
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
_OFFSET = r"(?P<sign>[-+])(?P<hours>\d\d?)(?:[:.]?(?P<minutes>\d\d))?(?![\d:])"
_BARE_OFFSET = re.compile(rf" ?[(\[]?(?=\+|-\d\d){_OFFSET}(?! ?[ap]\.?m\b| \d{{3}}\b)")
_COUNT = re.compile(r" \+\d\d? [a-z]")  # as in `+2 more`
_ABBREVIATION = re.compile(r" ?\(?(Z|[A-Z]{1,4}T|UTC|MES?Z|MSK|WIB|WITA)(?![A-Za-z])\)?")
_IN_WORDS = re.compile(
    r"[ ,(\[]*([a-z][a-z. ]*?)(?: time)? ?(?=[,;|()\]\d\x01–@!]|\b(?:on|to|at|in|via)\b|- |\Z)"
)
_DATABASE_NAME = re.compile(
    r"[ ,(\[]*((?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|US|Etc)"
    r"(?:/[\w+-]+)+)"
)
# Before the clock, the word for "time" is usually a label, as in "Start time: 9:30".
_ZONE_WORD = re.compile(
    r"\b(?:time|eastern|pacific|heure|hora|horário|ora|czasu|tijd|tid|времени|мск)\b|zeit\b"
    r"|\b(?:saati\w*|aikaa|waktu|giờ|času|idő|ώρα|часом|по москве|за києвом|שעון)\b|وقي?ت|समय|เวลา"
    r"|(?:normal|somm?[ae]r|zomer|winter)t(?:id|ijd|yd)|时间|時間|시간"
)
_ABBREVIATION_ANYWHERE = re.compile(
    rf"\b(?:{'|'.join(each for each in (*_ZONE_HOURS, *_REGIONS) if each != 'Z')}|IST)(?![A-Za-z])"
)
_ZONE_ANYWHERE = re.compile(
    r"\b(?:utc|gmt|local time)\b|北京时间|日本時間|한국 ?시간"
    r"|标准时|標準時|夏令[时時]|夏時間|표준시"
)
_UNKNOWN = "its time zone is not one that is understood; leave it out with `regex`, and set `zone`"


def zone_at(text: str, cased: str, position: int, words: Words) -> tuple[Named, int] | None:
    """The zone that is named at a position in a folded text, and where its name ends."""
    if position == len(text) or _COUNT.match(text, position):
        return None
    if found := _BARE_OFFSET.match(text, position) or _gmt_offset(words).match(text, position):
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        if offset > timedelta(hours=15) or int(found["minutes"] or 0) > 59:
            raise ValueError("there is no such time zone")
        return timezone(-offset if found["sign"] == "-" else offset), found.end()
    if found := _ABBREVIATION.match(cased, position):
        if re.compile(r" ?\+ ?\d| ?-(?:\d{4}|\d\d?$)").match(cased, found.end()):
            raise ValueError(_UNKNOWN)
        if found[1] in _ALSO_WORDS and re.match(" [A-Z]{3}", cased[found.end() :]):
            raise ValueError(_UNKNOWN)
        return found[1], found.end()
    if found := _DATABASE_NAME.match(cased, position):
        return _from_database(found[1]), found.end()
    if found := _IN_WORDS.match(text, position):
        name = _SPELT_OUT.get(found[1]) or found[1].replace(".", "").upper()
        if _is_abbreviation(name, words):
            return name, found.end()
    return None


def _is_abbreviation(name: str, words: Words) -> bool:
    """For a word that was not printed in capitals, and so may be an everyday one."""
    if name in _ALSO_WORDS or (name in ("ET", "EST", "IST") and words.language not in ("", "en")):
        return False
    return name in _ZONE_HOURS or name in _REGIONS or bool(_OTHER_ABBREVIATIONS.fullmatch(name))


@lru_cache(maxsize=256)
def _gmt_offset(words: Words) -> re.Pattern[str]:
    own = words.locale.zone_formats["gmt"].partition("%s")[0] if words.locale else ""
    return re.compile(rf"[ ,(\[]*{any_of(['gmt', 'utc', 'ut', own])} ?{_OFFSET}")


def zone_elsewhere(rest: str, cased: str, words: Words) -> Named | None:
    """Look for a zone that does not stand beside the time. `rest` is what is still unread."""
    if not re.search(r"[^\W\d]|[-+]\d", rest):
        return None
    if found := _DATABASE_NAME.search(cased):
        return _from_database(found[1])
    after, squeezed = rest.partition(CLOCK_MARK)[2], key_of(cased)
    long_names, short_names = _names(words)
    next_word = re.findall(r"\w+|$", after)[0].upper()
    if (
        _ZONE_WORD.search(after)
        or (len(next_word) > 2 and _is_abbreviation(next_word, words))
        or _ZONE_ANYWHERE.search(rest)
        or _ABBREVIATION_ANYWHERE.search(cased)
        or _gmt_offset(words).search(rest)
        or re.search(r"(?<!\d)(?:\+|(?<=[ (\[])-)\d\d:?[03]0\b", rest)
        or short_names.search(cased)
        or any(name in squeezed for name in long_names)
    ):
        raise ValueError(_UNKNOWN)
    return _cities(words).get(key_of(after).strip(f"{CLOCK_MARK},()[]"))


@lru_cache(maxsize=256)
def _cities(words: Words) -> dict[str, str]:
    """The name of each city's zone, by the `key_of` the city in English and in the language."""
    zones = lazy.babel.core.get_global("zone_territories")
    cities = {key_of(name.rpartition("/")[2].replace("_", "")): name for name in zones}
    for locale in words.locales:
        cities |= {key_of(z["city"]): name for name, z in locale.time_zones.items() if "city" in z}
    return cities | _OTHER_CITIES


@lru_cache(maxsize=256)
def _names(words: Words) -> tuple[frozenset[str], re.Pattern[str]]:
    """The language's names for zones: the long ones as keys, and a regex for the short ones."""
    zones = [
        zone
        for locale in words.locales
        for zone in (*locale.meta_zones.values(), *locale.time_zones.values())
    ]
    long = {key_of(name) for zone in zones for name in zone.get("long", {}).values()}
    short = {tidy(name) for zone in zones for name in zone.get("short", {}).values()}
    either = "|".join(re.escape(name) for name in sorted(short) if len(name) > 2)
    return frozenset(long), re.compile(rf"(?<!\w)(?:{either})(?!\w)")


def instant(local: datetime, named: Named | None, assumed: tzinfo | None, words: Words) -> datetime:
    """A local time in UTC. Its zone is the one that its text names, or else `assumed`."""
    zone = _zone_meant(named, local, assumed, words) if isinstance(named, str) else named
    if (zone := zone or assumed) is None:
        raise ValueError("it names no time zone; set `zone`, as in `zone: Europe/Berlin`")
    return in_zone(local, zone)


def _zone_meant(name: str, local: datetime, assumed: tzinfo | None, words: Words) -> tzinfo | None:
    if _ZONE_HOURS.get(name) == 0:
        return UTC
    if "/" in name:
        # A city may be the zone or only the venue, so it must agree with the spec's zone.
        if assumed and assumed.utcoffset(local) != _from_database(name).utcoffset(local):
            raise ValueError("it ends in a city outside its `zone`; leave that out with `regex`")
        return assumed
    if assumed:
        # The spec's zone says which `CST` or `IST` is meant.
        for time in (local.replace(tzinfo=assumed, fold=fold) for fold in (0, 1)):
            if time.tzname() == name:
                return timezone(time.utcoffset() or timedelta())
        # Many sites write `EST` all year, and mean the time on their own clocks.
        if name in (assumed.tzname(datetime(local.year, month, 1)) for month in (1, 7)):
            raise ValueError(f"{assumed} is not on {name} that day; leave it out with `regex`")
    if name in _ZONE_HOURS and not (name == "CST" and words.language == "zh"):
        return timezone(timedelta(hours=_ZONE_HOURS[name]))
    if name in _REGIONS:
        return _from_database(_REGIONS[name])
    raise ValueError("its time zone has no single offset; set `zone`, or leave it out with `regex`")


def _from_database(name: str) -> tzinfo:
    try:
        return zone_named(name)
    except Failure:
        raise ValueError(_UNKNOWN) from None
