import json
import sys
from urllib.request import urlopen

with open("out.jsonl", "w") as out:
    for sale in json.load(urlopen(f"{sys.argv[1]}api.json"))["data"]:
        row = {"id": int(sale["id"]), "shop": sale["shop"], "amount": float(sale["amount"])}
        print(json.dumps(row), file=out)
