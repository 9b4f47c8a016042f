import json
import re
import sys
from urllib.request import urlopen

text = urlopen(f"{sys.argv[1]}table.html").read().decode()
with open("out.jsonl", "w") as out:
    for sale in re.finditer(r'/(?P<id>\d+)\.html">(?P<shop>[^<]+)', text):
        row = {"id": int(sale["id"]), "shop": sale["shop"]}
        print(json.dumps(row), file=out)
