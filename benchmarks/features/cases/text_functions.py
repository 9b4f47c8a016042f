import html
import json
import re
import sys
from string import capwords
from urllib.parse import quote

with open("out.jsonl", "w") as out:
    for number in range(int(sys.argv[1])):
        line = f"Store: FISH &amp; CHIPS ON THE QUAY - {number}, $1,{number % 900 + 100}.50"
        name, rest = line.removeprefix("Store:").split(" - ", 1)
        row = {
            "name": capwords(html.unescape(name.strip(" :"))),
            "path": quote(rest, safe=""),
            "price": float(re.sub(r"[^\d.]", "", rest.split(" ", 1)[1])),
        }
        print(json.dumps(row), file=out)
