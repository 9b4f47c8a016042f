"""Writes scraper/extraction/dates/periods.json from CLDR. Run it with `python -m`."""

import json
import re

from babel import Locale
from babel.core import get_cldr_version, get_global
from babel.localedata import locale_identifiers

from scraper.extraction.dates.periods import TABLE, periods_of
from scraper.extraction.dates.words import LETTER

# Each is also `am` or `pm` in some language.
ENGLISH = ("in", "to", "at", "on", "by", "an", "too")


def write():
    official = {
        language.partition("_")[0]
        for spoken in get_global("territory_languages").values()
        for language, facts in spoken.items()
        if facts.get("official_status") in ("official", "de_facto_official")
    }
    keys = {}
    for name in locale_identifiers():
        for key, periods in periods_of(Locale.parse(name)).items():
            for period in periods:
                # A short word is too often an everyday one in another language.
                is_short = len(key) < 4 and re.match(LETTER, key)
                is_distinct = name.partition("_")[0] in official and not key.isascii()
                is_half = period.kind in ("am", "pm") and len(key) > 1 and key not in ENGLISH
                if not is_short or is_distinct or is_half:
                    keys.setdefault(period, set()).add(key)
    stored = {
        "source": f"Unicode CLDR {get_cldr_version()}, © Unicode, Inc., Unicode License v3",
        "periods": {
            " ".join(map(str, each)): " ".join(sorted(keys[each])) for each in sorted(keys)
        },
    }
    TABLE.write_text(json.dumps(stored, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write()
