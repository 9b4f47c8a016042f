"""A seeded shop of static pages, with as much markup around the data as real shops have."""

import json
from html import escape
from pathlib import Path
from random import Random
from typing import TypedDict

PER_LISTING = 50
RELATED = 4

_WORDS = """
amber ash birch brass canvas cedar classic cobalt compact copper cotton crème everyday folding
garden glazed handmade harbour heritage ivory kitchen lantern leather light linen maple meadow
modern moss oak orchard pocket polished river rustic slate soft steel stone studio sturdy summer
travel velvet walnut willow winter wool woven
"""
WORDS = _WORDS.split()
WARES = ["Basket", "Blanket", "Chair", "Clock", "Cup & Saucer", "Kettle", "Lamp", "Rug", "Shelf"]


class Row(TypedDict):
    sku: str
    title: str
    price: float
    tags: list[str]


def write_site(root: Path, numbers: range) -> list[Row]:
    """Write a shop of these products into a folder, and give the rows that a crawl must find."""
    random = Random(numbers.start + 1)
    rows = [product_row(number, random) for number in numbers]
    products = len(rows)
    frame = _frame(random)

    def write(path: str, title: str, content: str) -> None:
        file = root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(frame.format(title=escape(title), content=content), encoding="utf-8")

    for number, row in enumerate(rows):
        related = [rows[(number + step) % products] for step in steps_to_related(products, random)]
        write(_product_path(row), row["title"], _product(row, related, random))
    listings = -(-products // PER_LISTING)
    for number in range(1, listings + 1):
        shown = rows[(number - 1) * PER_LISTING : number * PER_LISTING]
        path = "index.html" if number == 1 else f"catalogue/page-{number}.html"
        write(path, f"All products, page {number}", _listing(shown, number, listings))
    (root / "robots.txt").write_text("User-agent: *\nDisallow: /account/\nDisallow: /basket/\n")
    return rows


def write_directory(file: Path, shops: list[str]) -> None:
    """Write a page that leads to each shop as a listing leads to its next page."""
    file.write_text("".join(f'<a class="next" href="{url}">{url}</a>\n' for url in shops))


def product_row(number: int, random: Random) -> Row:
    return {
        "sku": f"SK-{number:06}",
        "title": f"{words(3, random).title()} {random.choice(WARES)}",
        "price": random.randrange(199, 250_000) / 100,
        "tags": random.sample(WORDS, random.randint(2, 6)),
    }


def steps_to_related(products: int, random: Random) -> list[int]:
    return random.sample(range(1, products), min(RELATED, products - 1))


def words(count: int, random: Random) -> str:
    return " ".join(random.choices(WORDS, k=count))


def prose(sentences: int, random: Random) -> str:
    return " ".join(f"{words(12, random).capitalize()}." for _ in range(sentences))


def _product_path(row: Row) -> str:
    return f"products/{row['sku'].lower()}.html"


def _frame(random: Random) -> str:
    """What every page has, as a format string with a title and content to fill in."""

    def links(section: str, count: int) -> str:
        return "".join(
            f'\n      <li class="menu-item"><a href="/{section}/{word}/">{word.title()}</a></li>'
            for word in random.sample(WORDS, count)
        )

    return f"""<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width, initial-scale=1">
  <meta name="description" content="{prose(2, random)}">
  <meta property="og:title" content="{{title}}">
  <title>{{title}} | Harbour Stores</title>
  <link rel="stylesheet" href="/static/shop.css">
  <script defer src="/static/shop.js"></script>
</head>
<body>
  <header class="masthead">
    <a class="logo" href="/"><img src="/static/logo.svg" alt="Harbour Stores"></a>
    <form action="/search/"><input name="q" type="search"><button>Search</button></form>
    <a href="/account/">Account</a> <a href="/basket/">Basket</a>
    <nav><ul class="menu">{links("departments", 30)}
    </ul></nav>
  </header>
  <main>{{content}}
  </main>
  <footer>
    <ul class="menu">{links("help", 12)}
    </ul>
    <p class="small-print">{prose(3, random)}</p>
  </footer>
</body>
</html>
"""


def _cards(rows: list[Row]) -> str:
    return "".join(
        f"""
      <article class="card">
        <img src="/media/{row["sku"]}-small.jpg" alt="" width="240" height="240" loading="lazy">
        <h3><a href="/{_product_path(row)}">{escape(row["title"])}</a></h3>
        <span class="card-price">£{row["price"]:,.2f}</span>
      </article>"""
        for row in rows
    )


def _listing(rows: list[Row], number: int, listings: int) -> str:
    onward = f'<a class="next" href="/catalogue/page-{number + 1}.html">Next</a>'
    return f"""
    <h1>All products</h1>
    <section class="results">{_cards(rows)}
    </section>
    <nav class="pager">Page {number} of {listings} {onward if number < listings else ""}</nav>"""


def _product(row: Row, related: list[Row], random: Random) -> str:
    tags = "".join(f"<li>{tag}</li>" for tag in row["tags"])
    description = "".join(f"\n      <p>{prose(5, random)}</p>" for _ in range(5))
    details = "".join(
        f"\n      <tr><th>{word.title()}</th><td>{words(3, random)}</td></tr>"
        for word in random.sample(WORDS, 12)
    )
    reviews = "".join(
        f"""
      <article class="review" data-stars="{random.randint(1, 5)}">
        <h4>{words(4, random).capitalize()}</h4>
        <time datetime="2024-03-{day:02}">{day} March 2024</time>
        <p>{prose(4, random)}</p>
      </article>"""
        for day in random.sample(range(1, 32), 11)
    )
    analytics = json.dumps({"event": "view", "item": row, "session": random.randbytes(32).hex()})
    return f"""
    <img class="photo" src="/media/{row["sku"]}.jpg" alt="" width="800" height="800">
    <h1>{escape(row["title"])}</h1>
    <p class="price">£{row["price"]:,.2f}</p>
    <p>Product code: <span class="sku">{row["sku"]}</span></p>
    <ul class="tags">{tags}</ul>
    <form action="/basket/" method="post"><button>Add to basket</button></form>
    <section class="description">{description}
    </section>
    <table class="details">{details}
    </table>
    <section class="reviews">{reviews}
    </section>
    <section class="related">{_cards(related)}
    </section>
    <script>(window.dataLayer ||= []).push({analytics})</script>"""
