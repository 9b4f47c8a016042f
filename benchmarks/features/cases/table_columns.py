import json
import sys
from urllib.request import urlopen

from selectolax.lexbor import LexborHTMLParser

page = LexborHTMLParser(urlopen(f"{sys.argv[1]}grid.html").read())
page.strip_tags(["sup"])
with open("out.jsonl", "w") as out:
    for row in page.css("tbody tr"):
        *first, number, amount = (cell.text(strip=True) for cell in row.css("td"))
        if first:
            shop = first[0]
        sale = {"shop": shop, "id": int(number), "amount": float(amount[1:].replace(",", ""))}
        print(json.dumps(sale), file=out)
