import json
import sys
from urllib.request import urlopen

import chompjs

text = urlopen(f"{sys.argv[1]}sales.js").read().decode()
with open("out.jsonl", "w") as out:
    for sale in chompjs.parse_js_object(text):
        row = {"id": int(sale["id"]), "shop": sale["shop"], "amount": float(sale["amount"])}
        print(json.dumps(row), file=out)
