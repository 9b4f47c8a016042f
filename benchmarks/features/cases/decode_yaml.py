import json
import sys
from urllib.request import urlopen

import yaml

text = urlopen(f"{sys.argv[1]}sales.yaml").read()
with open("out.jsonl", "w") as out:
    for sale in yaml.load(text, yaml.CSafeLoader):
        row = {"id": int(sale["id"]), "shop": sale["shop"], "amount": float(sale["amount"])}
        print(json.dumps(row), file=out)
