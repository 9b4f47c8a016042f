"""Writes scraper/extraction/number_table.json from Unicode's CLDR data, through Babel.

Run `python -m tests.extraction.number_table` to take up a newer release of Babel. The table is
built ahead of time because it draws on every locale, and loading them all takes about 100 MB.
"""

import json
import re
import unicodedata
from collections import defaultdict
from statistics import mode

import babel
from babel.core import get_global
from babel.languages import get_official_languages
from babel.numbers import get_currency_precision, get_territory_currencies

from scraper.extraction.number_words import TABLE


def locales_of(territory):
    """Those of its official languages, the most widely spoken first."""
    for language in get_official_languages(territory, de_facto=True):
        for name in (f"{language}_{territory}", language):
            if babel.localedata.exists(name):
                yield babel.Locale.parse(name)
                break


def plain(text):
    return " ".join("".join(c for c in text if unicodedata.category(c) != "Cf").split())


def magnitudes(locale):
    """The power of ten of each word after a number, and the words that come before one."""
    after, before = {}, set()
    for width in locale.compact_decimal_formats.values():
        for patterns in width.values():
            for size, pattern in patterns.items():
                text = plain(pattern.pattern.split(";")[0].replace("'", ""))
                if parts := re.fullmatch(r"(0+) ?(\D+?)\.?", text):
                    power = len(size) - len(parts[1])
                    # Null stands for a word with two meanings.
                    after[parts[2]] = power if after.get(parts[2], power) == power else None
                elif parts := re.fullmatch(r"(\D{4,}) 0+", text):
                    before.add(parts[1])
    return after, before


def currency_entry(symbol, codes, homes):
    """`codes` has the currency that the symbol stands for in each territory that uses it."""
    in_english = babel.Locale("en").currency_symbols
    # Where countries share a symbol, English has it for the best known of their currencies.
    best_known = [each for each in codes.values() if in_english.get(each) == symbol]
    code = (best_known or [max(codes.values(), key=get_currency_precision)])[0]
    # A currency's code begins with its country's, unless several countries share it.
    issuer = homes.get(code[:2], []) if code[:2] in codes else []
    locales = issuer[:1] or [homes[territory][0] for territory in codes]
    return {
        "decimals": get_currency_precision(code),
        "mark": mode(each.number_symbols["latn"]["decimal"] for each in locales),
        "languages": [name_of(each) for each in issuer],
        "territories": list(codes),
    }


def build():
    homes = {each: list(locales_of(each)) for each in sorted(get_global("territory_currencies"))}
    words, before, users = {}, set(), defaultdict(dict)
    for territory, locales in homes.items():
        for locale in locales:
            for each in (babel.Locale(locale.language), locale):
                after, leading = magnitudes(each)
                before |= leading
                if after and after != words.get(each.language):
                    words[name_of(each)] = after
            for code in get_territory_currencies(territory):
                for speaker in (locale, babel.Locale("en")):
                    symbol = plain(speaker.currency_symbols.get(code, code)).rstrip(".")
                    users[symbol][territory] = users[code][territory] = code
    return {
        "source": f"Unicode CLDR (Unicode License v3), from Babel {babel.__version__}",
        "currencies": {each: currency_entry(each, users[each], homes) for each in users if each},
        "magnitudes": words,
        "leading magnitudes": sorted(before),
    }


def name_of(locale):
    return "_".join(filter(None, (locale.language, locale.territory)))


def as_text(table):
    """JSON with a line for each currency and language, so that a change is easy to review."""

    def dump(value, depth):
        if depth == 2 or not isinstance(value, dict):
            return json.dumps(value, ensure_ascii=False, sort_keys=True)
        lines = (f"{dump(key, 2)}: {dump(value[key], depth + 1)}" for key in sorted(value))
        return "{\n" + ",\n".join(lines) + "\n}"

    return dump(table, 0) + "\n"


if __name__ == "__main__":
    TABLE.write_text(as_text(build()), encoding="utf-8")
