import html
import json
import sys
from urllib.request import urlopen

from selectolax.lexbor import LexborHTMLParser

page = LexborHTMLParser(urlopen(f"{sys.argv[1]}products.html").read())
blocks = [json.loads(each.text()) for each in page.css('script[type="application/ld+json"]')]
with open("out.jsonl", "w") as out:
    for product in (each for each in blocks if each["@type"] == "Product"):
        row = {
            "sku": int(product["sku"]),
            "name": html.unescape(product["name"]),
            "price": float(product["offers"]["price"]),
        }
        print(json.dumps(row), file=out)
