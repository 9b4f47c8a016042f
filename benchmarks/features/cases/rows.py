import json
import sys
from urllib.request import urlopen

from selectolax.lexbor import LexborHTMLParser

page = LexborHTMLParser(urlopen(f"{sys.argv[1]}table.html").read())
with open("out.jsonl", "w") as out:
    for row in page.css("tr.sale"):
        sale = {
            "shop": row.css_first("td.shop").text(strip=True),
            "link": row.css_first("a").attributes["href"],
            "amount": float(row.css_first("td.amount").text().lstrip("£").replace(",", "")),
        }
        print(json.dumps(sale), file=out)
