"""The same spec in other words: on a base, and with args in place of its literals.

The engine runs this, while the reference reads the spec as it was generated.
"""

import json
import tempfile
from pathlib import Path
from random import Random

from scraper import Spec

LITERALS = {"window", "slide", "late", "within", "limit", "robots", "css", "table", "patience"}
# What the base has in place of a graph or a function that the spec replaces.
REPLACED = {"graphs": [{"fail": "the base's graph ran"}], "functions": "${[][0]}"}


def rewritten(text):
    random, spec, args = Random(text), json.loads(text), {}

    def with_args(value, key=None):
        if isinstance(value, dict):
            return {name: with_args(part, name) for name, part in value.items()}
        if isinstance(value, list):
            return [with_args(part) for part in value]
        if key not in LITERALS or "${" in str(value) or random.random() < 0.3:
            return value
        args[name := f"literal{len(args)}"] = value
        return f"${{{name}}}"

    base = spec | {"graphs": with_args(spec["graphs"])}
    ours = {"extends": "base.json", "args": args}
    texts = [name for name, value in args.items() if isinstance(value, str)]
    base["args"] = spec.get("args", {}) | dict.fromkeys(texts, "replaced")
    for section, replaced in REPLACED.items():
        moved = [name for name in base.get(section, ()) if random.random() < 0.5]
        if moved:
            ours[section] = {name: base[section][name] for name in moved}
            base[section] = base[section] | dict.fromkeys(moved, replaced)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "base.json").write_text(json.dumps(base))
        Path(folder, "spec.json").write_text(json.dumps(ours))
        return Spec.load(Path(folder, "spec.json"))
