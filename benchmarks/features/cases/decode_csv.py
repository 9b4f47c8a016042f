import csv
import json
import sys
from urllib.request import urlopen

text = urlopen(f"{sys.argv[1]}sales.csv").read().decode()
with open("out.jsonl", "w") as out:
    for sale in csv.DictReader(text.splitlines()):
        row = {"id": int(sale["id"]), "shop": sale["shop"], "amount": float(sale["amount"])}
        print(json.dumps(row), file=out)
