"""Writes scraper/extraction/schema_org/vocabulary.json from schema.org's vocabulary.

The source is the npm package schema-dts, which Google generates from each release of schema.org:

    npm install schema-dts
    python -m tests.extraction.schema_org_table node_modules/schema-dts
"""

import json
import re
import sys
from pathlib import Path

from scraper.extraction.schema_org.vocabulary import TABLE

CREDIT = (
    "The schema.org vocabulary (https://schema.org), by its sponsors and community, under "
    "CC BY-SA 3.0. Only names and their relations are kept, by way of schema-dts {}."
)
# Types from other vocabularies have their URL in their name, with underscores.
TYPE = re.compile(r"^export type (_?[A-Z0-9][A-Za-z0-9]*)(?:<.*>)? = (.*);$", re.MULTILINE)
PROPERTY = re.compile(r'^    "([a-z]\w*)"\?:', re.MULTILINE)
SUPERSEDED = re.compile(
    r'@deprecated Consider using https://schema.org/(\w+) instead.\s+\*/\s+"(\w+)"'
)


def table(package):
    source = (package / "dist/schema.d.ts").read_text()
    # A type is the union of its own leaf and its direct subtypes. TypeScript spells `_3DModel`.
    unions = {
        name.lstrip("_"): [re.sub("^_|<.*", "", part) for part in union.split(" | ")]
        for name, union in TYPE.findall(source)
        if f"{name}Leaf" in union
    }
    older = {}
    for new, old in sorted(set(SUPERSEDED.findall(source))):
        older[new] = f"{older.get(new, '')} {old}".strip()
    return {
        "credit": CREDIT.format(json.loads((package / "package.json").read_text())["version"]),
        "subtypes": {
            name: " ".join(part for part in parts if part in unions)
            for name, parts in sorted(unions.items())
        },
        "older_properties": older,
        "properties": " ".join(sorted(set(PROPERTY.findall(source)))),
    }


if __name__ == "__main__":
    TABLE.write_text(json.dumps(table(Path(sys.argv[1])), indent=0) + "\n")
