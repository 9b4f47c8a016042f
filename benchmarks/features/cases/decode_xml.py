import json
import sys
from urllib.request import urlopen

from lxml import etree

root = etree.fromstring(urlopen(f"{sys.argv[1]}sales.xml").read())
with open("out.jsonl", "w") as out:
    for sale in root.iterfind("sale"):
        row = {
            "id": int(sale.get("id")),
            "shop": sale.findtext("shop"),
            "amount": float(sale.findtext("amount")),
        }
        print(json.dumps(row), file=out)
