"""The site that the stored runs talk to, as an httpx transport."""

import json

import httpx
import trio

URL = "http://shop.test"
ITEMS = range(1, 31)
PAGE_LENGTH = 25
TOKEN = "a-token-that-the-site-gave"
ENV = {"KEY": "a-key-of-some-length", "PIN": "p1n7"}


class Shop(httpx.AsyncBaseTransport):
    """A path in `hanging` never answers, and one in `broken` answers 404."""

    def __init__(self, hanging=(), broken=(), prices=None, name="item"):
        self.hanging, self.broken, self.name = hanging, broken, name
        self.prices = prices or {}
        self.paths, self.alerts = [], []

    async def handle_async_request(self, request):
        path = request.url.path
        if path == "/robots.txt" or path in self.broken:
            return httpx.Response(404)
        if path in self.hanging:
            await trio.sleep_forever()
        self.paths.append(path)
        match path.split("/")[1:]:
            case ["list", number]:
                return self.listing(int(number))
            case ["item", number]:
                price = self.prices.get(int(number), 100)
                return httpx.Response(200, html=f"<h1>{self.name} {number}</h1><b>{price}</b>")
            case ["sitemap.xml"]:
                urls = "".join(f"<url><loc>{URL}/item/{n}</loc></url>" for n in (1, 2, 3, 4, 1))
                xml = f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>'
                return httpx.Response(200, text=xml, headers={"Content-Type": "text/xml"})
            case ["alert"]:
                self.alerts.append(json.loads(await request.aread()))
            case ["token"]:
                return httpx.Response(200, html=f"<h1>{TOKEN}</h1>")
            case ["account"]:
                return httpx.Response(200, html=f'<a href="/orders?token={TOKEN}">orders</a>')
            case ["orders"]:
                sent = request.headers.get("Authorization"), request.url.params["token"]
                status = 200 if sent == (f"Bearer {TOKEN}", TOKEN) else 400
                return httpx.Response(status, html="<h1>two orders</h1>")
            case ["enter"]:
                # As a site may, it repeats the secrets that it was sent.
                link = f'<a href="/basket?{request.url.query.decode()}">basket</a>'
                cookie = f"basket={request.url.params['for']}; Path=/"
                return httpx.Response(200, html=link, headers={"Set-Cookie": cookie})
            case ["basket"]:
                has_secrets = all(request.url.params.get(k.lower()) == v for k, v in ENV.items())
                cookie = request.headers.get("Cookie")
                return httpx.Response(200 if has_secrets else 400, html=f"<h1>{cookie}</h1>")
        return httpx.Response(200, html="<h1>done</h1>")

    def listing(self, number):
        items = ITEMS[(number - 1) * PAGE_LENGTH : number * PAGE_LENGTH]
        # Each page links to the first item and to both pages, so a resume must know what was sent.
        links = [f'<a class="item" href="/item/{n}">{n}</a>' for n in (1, *items)]
        links += [f'<a class="page" href="/list/{n}">{n}</a>' for n in (1, 2)]
        return httpx.Response(200, html="".join(links))
