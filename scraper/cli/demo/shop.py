"""A small shop to practise on, served on this machine only. It is the same every time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from html import escape
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import product

from scraper.values.failures import Refused

PER_PAGE = 12
FORBIDDEN = "/products/staff-only"

_FINISHES = ["Amber", "Cobalt", "Crème", "Ivory", "Moss", "Plum", "Salt & Pepper", "Slate"]
# Each ware's picture, department and lowest price in pence.
_WARES = {
    "Teapot": ("🫖", "Kitchen", 2400),
    "Mug": ("☕", "Kitchen", 900),
    "Frying Pan": ("🍳", "Kitchen", 4200),
    "Reading Lamp": ("💡", "Study", 6500),
    "Fountain Pen": ("🖋️", "Study", 3800),
    "Notebook": ("📓", "Study", 600),
    "Sofa": ("🛋️", "Living room", 94000),
    "Clock": ("🕰️", "Living room", 12000),
    "Piano": ("🎹", "Living room", 310000),
    "Plant Pot": ("🪴", "Garden", 1400),
    "Lantern": ("🏮", "Garden", 2900),
    "Basket": ("🧺", "Garden", 1900),
    "Bicycle": ("🚲", "Outdoors", 78000),
    "Tent": ("⛺", "Outdoors", 21000),
    "Umbrella": ("☂️", "Outdoors", 2200),
}
_STYLE = """
body { font: 17px/1.5 Georgia, serif; max-width: 56rem; margin: 2rem auto; padding: 0 1rem;
       color: #33302b; background: #fbf8f2 }
a { color: #1f5f5b }
header, .pager { display: flex; justify-content: space-between; margin: 1.5rem 0 }
.products { display: grid; grid-template-columns: repeat(auto-fill, minmax(12rem, 1fr)); gap: 1rem }
.product { background: white; border-radius: .5rem; padding: 1rem; text-align: center }
.picture { font-size: 3rem }
.price { font-weight: bold }
"""


@dataclass(frozen=True)
class Product:
    path: str
    name: str
    picture: str
    department: str
    pence: int
    stock: int

    @property
    def price(self) -> str:
        return f"£{self.pence / 100:,.2f}"


def _products() -> Iterator[Product]:
    for number, (finish, ware) in enumerate(product(_FINISHES, _WARES), 1):
        picture, department, lowest = _WARES[ware]
        pounds = lowest * (100 + number * 37 % 60) // 10_000
        pence = pounds * 100 + (99, 50, 0, 95)[number % 4]
        path, name = f"/products/{number}", f"{finish} {ware}"
        yield Product(path, name, picture, department, pence, stock=number * 7 % 23)


PRODUCTS = list(_products())
PAGES = -(-len(PRODUCTS) // PER_PAGE)


def _page(title: str, content: str) -> str:
    return f"""<!doctype html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta name="viewport" content="width=device-width">
  <title>{escape(title)} · The Practice Shop</title>
  <style>{_STYLE}</style>
</head>
<body>
  <header><a href="/">The Practice Shop</a> <span>Nothing here is for sale.</span></header>
  <main>
    <h1>{escape(title)}</h1>{content}
  </main>
  <form action="/"><input type="hidden" name="from" value="footer"><button>Home</button></form>
</body>
</html>
"""


def _card(path: str, name: str, picture: str, price: str) -> str:
    return f"""
      <article class="product">
        <div class="picture">{picture}</div>
        <h3><a href="{path}">{escape(name)}</a></h3>
        <p class="price">{price}</p>
      </article>"""


def _listing_path(number: int) -> str:
    return "/" if number == 1 else f"/page/{number}"


def _listing(number: int) -> str:
    shown = PRODUCTS[(number - 1) * PER_PAGE : number * PER_PAGE]
    cards = "".join(_card(item.path, item.name, item.picture, item.price) for item in shown)
    pager = f"<span>Page {number} of {PAGES}</span>"
    if number > 1:
        pager = f'<a class="previous" href="{_listing_path(number - 1)}">Previous</a> {pager}'
    if number < PAGES:
        pager = f'{pager} <a class="next" href="{_listing_path(number + 1)}">Next</a>'
    else:
        cards += _card(FORBIDDEN, "Staff only", "🔒", "Not for robots")
    return _page(
        "Everything for the home",
        f"""
    <section class="products">{cards}
    </section>
    <nav class="pager">{pager}</nav>""",
    )


def _details(item: Product) -> str:
    return _page(
        item.name,
        f"""
    <div class="picture">{item.picture}</div>
    <p class="department">{item.department}</p>
    <p class="price">{item.price}</p>
    <p class="stock">{f"{item.stock} in stock" if item.stock else "Sold out"}</p>""",
    )


def shop_pages() -> dict[str, str]:
    paths = [*map(_listing_path, range(1, PAGES + 1)), *(item.path for item in PRODUCTS)]
    entries = "".join(f"<url><loc>{path}</loc></url>\n" for path in paths)
    return {
        "/sitemap.xml": f'<?xml version="1.0"?>\n<urlset>\n{entries}</urlset>\n',
        "/robots.txt": f"User-agent: *\nDisallow: {FORBIDDEN}\n",
        FORBIDDEN: _page("Staff only", "<p>robots.txt asks crawlers to stay out of here.</p>"),
        **{_listing_path(number): _listing(number) for number in range(1, PAGES + 1)},
        **{item.path: _details(item) for item in PRODUCTS},
    }


class _Shop(ThreadingHTTPServer):
    request_queue_size = 128  # With the default of 5, a burst of connections waits a second.

    def __init__(self, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Visit)
        self.site = shop_pages()


class _Visit(BaseHTTPRequestHandler):
    server: _Shop
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # A visitor may leave at any moment.
            super().handle()

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        text = self.server.site.get(path)
        body = (text or _page("No such page", "")).encode()
        media_type = "text/plain" if path == "/robots.txt" else "text/html"
        self.send_response(HTTPStatus.OK if text else HTTPStatus.NOT_FOUND)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: object) -> None:
        """Log no requests, since the terminal shows the crawl's progress."""


@contextmanager
def serve_shop(port: int = 0) -> Iterator[str]:
    """Serve the shop on loopback, by default on a free port, and give the URL of its front page."""
    try:
        shop = _Shop(port)
    except (OSError, OverflowError) as error:
        raise Refused(f"cannot serve the shop on port {port}: {error}") from None
    with shop:
        threading.Thread(target=shop.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{shop.server_port}/"
        finally:
            shop.shutdown()
