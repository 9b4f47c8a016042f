"""The inputs of the cases. Each function fills a folder with one of some size."""

import csv
import gzip
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from random import Random
from typing import Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
from reportlab.platypus import SimpleDocTemplate, Table

PYTHON_MANUAL = Path("/usr/share/doc/python3.11/html")
POSTGRES_MANUAL = Path("/usr/share/doc/postgresql-doc-15/html")


class Sale(NamedTuple):
    id: int
    at: int
    shop: str
    amount: float

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.at // 1000, UTC)


def sales(count: int, millis_apart: int = 10) -> Iterator[Sale]:
    random, new_year = Random(0).random, 1_704_067_200_000
    for id in range(count):
        shop, amount = f"shop {int(random() * 10_000)}", (9_999 - id * 7_919) % 10_000 / 100
        yield Sale(id, new_year + id * millis_apart, shop, amount)


def records(count: int) -> list[dict[str, Any]]:
    return [sale._asdict() for sale in sales(count)]


def sales_csv(folder: Path, count: int) -> None:
    with open(folder / "sales.csv", "w", newline="") as file:
        csv.writer(file).writerows([Sale._fields, *sales(count)])


def sales_jsonl(folder: Path, count: int) -> None:
    (folder / "sales.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in records(count)))


def sales_json(folder: Path, count: int) -> None:
    (folder / "sales.json").write_text(json.dumps(records(count)))


def sales_xlsx(folder: Path, count: int) -> None:
    book = openpyxl.Workbook()
    for row in [Sale._fields, *sales(count)]:
        book.active.append(row)
    book.save(folder / "sales.xlsx")


def sales_parquet(folder: Path, count: int) -> None:
    pq.write_table(pa.Table.from_pylist(records(count)), folder / "sales.parquet")


def sales_zip(folder: Path, count: int) -> None:
    with ZipFile(folder / "sales.zip", "w", ZIP_DEFLATED) as archive:
        archive.writestr("sales.csv", "".join("{},{},{},{}\n".format(*s) for s in sales(count)))


def sales_pdf(folder: Path, count: int) -> None:
    grid = [("GRID", (0, 0), (-1, -1), 0.5, "black")]
    table = Table([Sale._fields, *sales(count)], style=grid, repeatRows=1)
    SimpleDocTemplate(str(folder / "sales.pdf")).build([table])


def sales_db(folder: Path, count: int) -> None:
    with closing(sqlite3.connect(folder / "sales.db")) as database, database:
        database.execute("CREATE TABLE sales (id INTEGER PRIMARY KEY, at, shop, amount)")
        database.executemany("INSERT INTO sales VALUES (?, ?, ?, ?)", sales(count))


def reviews(folder: Path, count: int) -> None:
    with gzip.open(folder / "reviews.csv.gz", "wt", compresslevel=1, newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["at", "stars", "text", "verified", "votes"])
        for sale in sales(count):
            text = f'Bought at {sale.shop}, and it\'s "as new".' + "\nThanks!" * (sale.id % 9 == 0)
            verified, votes = "true" if sale.id % 3 else "false", sale.id % 50 or None
            writer.writerow([sale.time.isoformat(), sale.id % 5 + 1, text, verified, votes])


def access_log(folder: Path, count: int) -> None:
    with open(folder / "access.txt", "w") as file:
        for id, at, _, amount in sales(count):
            client, status = f"10.0.{id % 256}.{id % 199}", 404 if amount > 90 else 200
            file.write(f'{client} - - [{at}] "GET /sales/{id}.html HTTP/1.1" {status} 5120\n')


def events(folder: Path, count: int) -> None:
    (folder / "events.yaml").write_text("".join(f"{n}: [{{id: {n}}}]\n" for n in range(count)))


def api(folder: Path, count: int) -> None:
    (folder / "api.json").write_text(json.dumps({"data": records(count)}))


def sales_js(folder: Path, count: int) -> None:
    each = "{{id: {}, at: {}, shop: '{}', amount: {}}},\n"
    literals = "".join(each.format(*sale) for sale in sales(count))
    (folder / "sales.js").write_text(f"var sales = [{literals}];\nshow(sales);")


def sales_xml(folder: Path, count: int) -> None:
    each = '<sale id="{}"><at>{}</at><shop>{}</shop><amount>{}</amount></sale>\n'
    elements = "".join(each.format(*sale) for sale in sales(count))
    (folder / "sales.xml").write_text(f"<sales>{elements}</sales>")


def sales_yaml(folder: Path, count: int) -> None:
    each = "- id: {}\n  at: {}\n  shop: {}\n  amount: {}\n"
    (folder / "sales.yaml").write_text("".join(each.format(*sale) for sale in sales(count)))


def products(folder: Path, count: int) -> None:
    with open(folder / "products.html", "w") as file:
        for id, _, shop, amount in sales(count):
            offer = {"@type": "Offer", "price": str(amount), "priceCurrency": "GBP"}
            item = {
                "@type": "Product",
                "sku": str(id),
                "name": f"Tea &amp; {shop}",
                "offers": offer,
            }
            block = json.dumps({"@context": "https://schema.org", **item})
            file.write(
                f'<li><h3>Tea</h3><script type="application/ld+json">{block}</script></li>\n'
            )


def one_sale(folder: Path, count: int) -> None:
    (folder / "sale.json").write_text(json.dumps({"shop": "shop 1", "amount": 12.5}))


def table(folder: Path, count: int) -> None:
    rows = "".join(
        f'<tr class="sale"><td class="shop"><a href="/sales/{sale.id}.html">{sale.shop}</a></td>'
        f'<td class="amount">£{sale.amount * 31:,.2f}</td>'
        f'<td class="note">Sold on {sale.time:%d %B %Y}, by card</td></tr>\n'
        for sale in sales(count, millis_apart=3_600_000)
    )
    page = f'<!DOCTYPE html><html lang="en"><meta charset="utf-8"><table>{rows}</table>'
    (folder / "table.html").write_text(page, "utf-8")


def grid(folder: Path, count: int) -> None:
    header = "<tr><th rowspan=2>Shop<th colspan=2>Sale<tr><th>Number<th>Amount"
    rows = "".join(
        f"<tr>{f'<td rowspan=5>{sale.shop}<sup>[1]</sup>' if sale.id % 5 == 0 else ''}"
        f"<td>{sale.id}<td>£{sale.amount * 31:,.2f}\n"
        for sale in sales(count)
    )
    page = f'<html lang="en"><meta charset="utf-8"><table><thead>{header}<tbody>{rows}</table>'
    (folder / "grid.html").write_text(page, "utf-8")


def sitemap(folder: Path, count: int) -> None:
    entries = "".join(
        f"<url><loc>https://shop.example/sales/{sale.id}.html</loc>"
        f"<lastmod>{sale.time.isoformat()}</lastmod><changefreq>daily</changefreq></url>\n"
        for sale in sales(count, millis_apart=3_600_000)
    )
    root = '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">'
    (folder / "sitemap.xml").write_text(f'<?xml version="1.0"?>\n{root}{entries}</urlset>')


def python_manual(folder: Path, count: int) -> None:
    _largest_pages(PYTHON_MANUAL, folder, count)


def postgres_manual(folder: Path, count: int) -> None:
    _largest_pages(POSTGRES_MANUAL, folder, count)


def _largest_pages(manual: Path, folder: Path, count: int) -> None:
    pages = sorted(
        manual.resolve(strict=True).rglob("*.html"), key=lambda page: page.stat().st_size
    )
    for number, page in enumerate(pages[-count:]):
        (folder / f"{number}.html").symlink_to(page)
    (folder / "pages.txt").write_text("".join(f"{each.name}\n" for each in folder.glob("*.html")))


def load_more(folder: Path, count: int) -> None:
    """A page whose button loads twenty more rows, `count` times."""
    for number in range(count):
        names = [f"item {20 * number + n}" for n in range(20)]
        (folder / f"{number}.json").write_text(json.dumps(names))
    (folder / "more.html").write_text(f"""<!doctype html><main></main><button>More</button><script>
        let number = 0;
        const [main, button] = document.body.children;
        button.onclick = async () => {{
            const names = await (await fetch(`${{number++}}.json`)).json();
            main.insertAdjacentHTML("beforeend", names.map(name => `<p>${{name}}</p>`).join(""));
            if (number === {count}) button.remove();
        }}</script>""")
