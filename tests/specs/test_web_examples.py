"""The web examples in specs/, each against a site like the one that it was written for."""

import json
from base64 import b64encode
from collections import Counter
from datetime import UTC, datetime, timedelta
from html import escape
from itertools import count
from urllib.parse import parse_qsl, urlsplit

import pytest
import trio

from scraper import Spec
from tests.support import ROOT, SHARED_DATA, needs_shared_data, read_csv, read_jsonl

pytestmark = pytest.mark.usefixtures("folder")


def example(name):
    spec = Spec.load(ROOT / "specs" / f"{name}.yaml")
    assert spec.diagnostics == []
    return spec


def query_of(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def as_json(value):
    return 200, {"Content-Type": "application/json"}, json.dumps(value)


def redirect(path, **headers):
    return 303, {"Location": path, **headers}, ""


def stored_anywhere(secret, folder):
    return any(secret.encode() in file.read_bytes() for file in folder.rglob("*") if file.is_file())


@needs_shared_data
def test_quotes_are_joined_with_their_authors(site):
    data = SHARED_DATA / "quotes-toscrape"
    quotes = read_jsonl(data / "spidyquotes" / "quotesdb.jl")
    authors = read_jsonl(data / "spidyquotes" / "authorsdb.jl")

    def path_of(name):
        return "/author/" + "-".join(name.replace(".", " ").replace("é", "e").split())

    def markup(quote):
        name = quote["author"]["name"]
        tags = "".join(f"<a class=tag>{tag}</a>" for tag in quote["tags"])
        return f"""<div class=quote><span class=text>{escape(quote["text"])}</span>
            <small class=author>{name}</small> <a href="{path_of(name)}">(about)</a>{tags}</div>"""

    # The first page is the real site's own.
    site.pages["/"] = (data / "scrapy" / "quotes.html").read_bytes()
    for number in range(2, 11):
        onward = f"<li class=next><a href=/page/{number + 1}/>Next</a>" if number < 10 else ""
        shown = quotes[number * 10 - 10 : number * 10]
        site.pages[f"/page/{number}/"] = "".join(map(markup, shown)) + onward
    by_path = {path_of(author["name"]): author for author in authors}
    for path, author in by_path.items():
        site.pages[path] = f"""<h3 class=author-title>{author["name"]}</h3>
            <span class=author-born-date>{author["born_at"]}</span>
            <span class=author-born-location>{author["born_in"]}</span>"""

    def row(quote):
        author = by_path[path_of(quote["author"]["name"])]
        return {
            "text": " ".join(quote["text"].split()),
            "tags": quote["tags"],
            "author": author["name"],
            "born": datetime.strptime(author["born_at"], "%B %d, %Y").date().isoformat(),
            "birthplace": " ".join(author["born_in"].split()[1:]),
        }

    assert example("quotes").run({"url": f"{site.url}/"}).failures == []
    assert sorted(read_jsonl("quotes.jsonl"), key=str) == sorted(map(row, quotes), key=str)
    assert Counter(site.paths) == dict.fromkeys(site.pages, 1)


def test_an_api_is_read_to_its_end_though_tokens_expire(site, folder):
    orders = [
        {"id": number, "placed": "2024-03-01T10:00:00Z", "total": number / 2, "coupon": None}
        for number in range(10)
    ]
    uses_left = {}

    def token(request):
        if request.headers["Authorization"] != f"Basic {b64encode(b'reports:hunter2').decode()}":
            return 400, {}, ""
        fresh = f"pass-{len(uses_left)}-word"
        uses_left[f"Bearer {fresh}"] = 2
        return as_json({"access_token": fresh})

    def page(request):
        if not uses_left.get(bearer := request.headers["Authorization"]):
            return 403, {}, "expired"
        uses_left[bearer] -= 1
        start = int(query_of(request).get("cursor", "a+b=0").removeprefix("a+b="))
        onward = f"a+b={start + 2}" if start < 8 else None
        return as_json({"orders": orders[start : start + 2], "next": onward})

    site.pages = {"/token": token, "/orders": page}
    args = {"api": site.url, "client": "reports"}
    assert example("paged_api").run(args, env={"CLIENT_SECRET": "hunter2"}).failures == []
    rows = [(int(row["id"]), float(row["total"])) for row in read_csv("orders.csv")]
    assert rows == [(order["id"], order["total"]) for order in orders]
    assert site.paths.count("/token") == 3
    assert not stored_anywhere("hunter2", folder)
    assert not stored_anywhere("pass-2-word", folder)


@pytest.fixture
def accounts(site):
    """Three pages of invoices, behind a login that lasts for two."""
    uses_left = {}

    def login(request):
        expected = {"csrf": f"t{len(uses_left)}", "username": "ada", "password": "hunter2"}
        if dict(parse_qsl(request.body.decode())) == expected:
            uses_left[cookie := f"session={len(uses_left)}"] = 2
            return redirect("/account", **{"Set-Cookie": cookie})
        return f"""<form id=login method=post><input type=hidden name=csrf value={expected["csrf"]}>
            <input name=username><input type=password name=password><button>Sign in</button>"""

    def invoices(request):
        if not uses_left.get(cookie := request.headers["Cookie"]):
            return redirect("/login")
        uses_left[cookie] -= 1
        number = int(query_of(request).get("page", 1))
        onward = f"<a rel=next href=?page={number + 1}>Older</a>" if number < 3 else ""
        return f"""<table><tr class=invoice><td class=number>INV-{number}
            <td class=issued>{number} March 2024<td class=amount>£1,20{number}.50</table>{onward}"""

    site.pages = {"/login": login, "/account": "Welcome", "/invoices": invoices}
    return {"site": site.url, "user": "ada"}


def test_a_form_login_is_renewed_when_it_lapses(site, accounts, folder):
    assert example("form_login").run(accounts, env={"PASSWORD": "hunter2"}).failures == []
    assert read_csv("invoices.csv") == [
        {"number": f"INV-{n}", "issued": f"2024-03-0{n}", "amount": f"120{n}.5"} for n in (1, 2, 3)
    ]
    assert site.paths.count("/account") == 2
    assert not stored_anywhere("hunter2", folder)


def test_a_wrong_password_is_tried_once_and_reported(site, accounts):
    outcome = example("form_login").run(accounts, env={"PASSWORD": "guess"})
    assert "the site shows the login form again" in str(outcome.failures)
    assert [each.method for each in site.requests].count("POST") == 1


def test_a_price_alert_that_fails_is_sent_next_round(site):
    prices, rounds, alerts = ["20.00", "20.00", "15.50"], count(), []

    def shop(_):
        return "".join(
            f"""<article class=product_pod><h3><a href=/{title} title={title}>…</a></h3>
            <p class=price_color>£{price}</p></article>"""
            for title, price in {"Emma": "9.99", "Dune": prices[min(next(rounds), 2)]}.items()
        )

    def webhook(request):
        alerts.append((site.paths.count("/"), json.loads(request.body)))
        return 503 if len(alerts) == 1 else 200, {}, ""

    async def six_rounds():
        async def stop_in_time():
            while site.paths.count("/") <= 6:  # noqa: ASYNC110
                await trio.sleep(0.01)
            stop.set()

        stop, args = trio.Event(), {"url": f"{site.url}/", "interval": "20ms"}
        async with trio.open_nursery() as nursery:
            nursery.start_soon(stop_in_time)
            env = {"WEBHOOK": f"{site.url}/hook"}
            await example("price_monitor").run_async(args, env=env, stop=stop)

    site.pages = {"/": shop, "/hook": webhook}
    trio.run(six_rounds)
    alert = {"text": "Dune went from 20.0 to 15.5", "link": f"{site.url}/Dune"}
    # The fourth round sends the alert and fetches the shop at once, so either may arrive first.
    assert alerts in ([(3, alert), (3, alert)], [(3, alert), (4, alert)])


def test_each_run_adds_the_news_that_is_new(site):
    today = datetime.now(UTC).replace(microsecond=0)
    listed = {"/news/first": today, "/news/old": today - timedelta(days=9), "/about": today}

    def sitemap(_):
        entries = "".join(
            f"<url><loc>{site.url}{path}</loc><lastmod>{time.isoformat()}</lastmod></url>"
            for path, time in listed.items()
        )
        return 200, {"Content-Type": "application/xml"}, f"<urlset>{entries}</urlset>"

    def article(request):
        return f"""<article><h1>At {request.path}</h1><time datetime=2024-03-01T09:00+01:00></time>
            <p>One.<p>Two.</article><p>Subscribe!"""

    site.pages = {"/robots.txt": f"Sitemap: {site.url}/map.xml", "/map.xml": sitemap}
    site.pages |= dict.fromkeys([*listed, "/news/second"], article)
    assert example("news").run({"url": site.url}).failures == []
    listed["/news/second"] = today
    assert example("news").run({"url": site.url}).failures == []
    assert read_jsonl("news.jsonl") == [
        {
            "url": site.url + path,
            "headline": f"At {path}",
            "published": "2024-03-01T08:00:00Z",
            "author": None,
            "paragraphs": ["One.", "Two."],
        }
        for path in ("/news/first", "/news/second")
    ]
