"""A seeded shop whose pages are all one empty shell, which a script fills from a JSON answer."""

import json
import struct
import zlib
from pathlib import Path
from random import Random

from benchmarks.shop.generate import (
    PER_LISTING,
    WORDS,
    Row,
    product_row,
    prose,
    steps_to_related,
    words,
)

FIRST_PAGE = "catalogue/page-1.html"
_SHELL = """<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <title>Harbour Stores</title>
  <link rel="stylesheet" href="/assets/shop.css">
  <script defer src="/assets/vendor.js"></script>
  <script defer src="/assets/app.js"></script>
</head>
<body>
  <header><a href="/"><img src="/media/photo.png?logo" alt="Harbour Stores" width="80"></a></header>
  <main></main>
  <footer></footer>
</body>
</html>
"""


def write_site(root: Path, products: int) -> list[Row]:
    """Write the shop into a folder, and give the rows that a crawl must find."""
    random = Random(1)
    rows = [product_row(number, random) for number in range(products)]
    cards = [{**row, "url": f"/products/{row['sku'].lower()}.html"} for row in rows]

    def write(path: str, content: str | bytes) -> None:
        file = root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)

    def write_page(path: str, data: object) -> None:
        write(path, _SHELL)
        write(f"/api{path.replace('.html', '.json')}", json.dumps(data))

    for number, card in enumerate(cards):
        steps = steps_to_related(products, random)
        related = [cards[(number + step) % products] for step in steps]
        write_page(str(card["url"]), {**card, **_about(random), "related": related})
    for number, first in enumerate(range(0, products, PER_LISTING), 1):
        end = first + PER_LISTING
        onward = f"/catalogue/page-{number + 1}.html" if end < products else None
        write_page(f"/catalogue/page-{number}.html", {"products": cards[first:end], "next": onward})
    write("assets/app.js", Path(__file__).with_name("app.js").read_text())
    write("assets/vendor.js", _vendor(random))
    write("assets/shop.css", _styles(random))
    write("media/photo.png", _photo(random))
    write("robots.txt", "User-agent: *\nDisallow: /account/\nDisallow: /basket/\n")
    return rows


def _about(random: Random) -> dict[str, object]:
    return {
        "description": [prose(5, random) for _ in range(5)],
        "details": [(word, words(3, random)) for word in random.sample(WORDS, 12)],
        "reviews": [{"title": words(4, random), "text": prose(4, random)} for _ in range(11)],
    }


def _vendor(random: Random) -> str:
    """A bundle of the size of a framework, 160 KB. Each module is set up, and little is called."""
    modules = (
        f"""vendor.m{number} = (() => {{
  const state = new Map(), labels = {json.dumps(random.sample(WORDS, 6))};
  class Part {{
    constructor(props) {{ this.props = {{ size: {random.randrange(99)}, ...props }}; }}
    update(next) {{ for (const key in next) if (next[key] !== this.props[key]) state.set(key, next[key]); }}
    render() {{ return labels.filter(each => state.has(each)).map(each => `<b>${{each}}</b>`).join(""); }}
  }}
  return {{ Part, mount: node => {{ node.innerHTML = new Part({{}}).render(); }} }};
}})();
"""  # noqa: E501
        for number in range(320)
    )
    menus = {"departments": random.sample(WORDS, 30), "help": random.sample(WORDS, 12)}
    return f"const vendor = {json.dumps(menus)};\n{''.join(modules)}"


def _styles(random: Random) -> str:
    """35 KB, most of which no page uses."""
    unused = (
        f".{random.choice(WORDS)}-{number} > a {{ top: {number % 32}px; color: #{number:06x}; }}\n"
        for number in range(750)
    )
    return f"""body {{ font: 16px/1.5 sans-serif; margin: 0 auto; max-width: 70rem; }}
.menu {{ display: flex; flex-wrap: wrap; gap: 1rem; list-style: none; }}
.results, .related {{ display: grid; grid-template-columns: repeat(4, 1fr); gap: 1rem; }}
.card {{ border: 1px solid #ddd; border-radius: 4px; padding: 1rem; }}
{"".join(unused)}"""


def _photo(random: Random, side: int = 100) -> bytes:
    """A PNG of noise, 30 KB."""

    def chunk(content: bytes) -> bytes:
        return struct.pack(">I", len(content) - 4) + content + zlib.crc32(content).to_bytes(4)

    pixels = b"".join(b"\0" + random.randbytes(3 * side) for _ in range(side))
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    chunks = header, b"IDAT" + zlib.compress(pixels), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))
