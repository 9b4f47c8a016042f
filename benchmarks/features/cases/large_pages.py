import json
import sys
from urllib.request import urlopen

from selectolax.lexbor import LexborHTMLParser

with open("pages.txt") as paths, open("out.jsonl", "w") as out:
    for path in paths:
        page = LexborHTMLParser(urlopen(sys.argv[1] + path.strip()).read())
        row = {
            "title": " ".join(page.css_first("title").text().split()),
            "anchors": [term.attributes["id"] for term in page.css("dt[id]")],
            "code": [" ".join(pre.text().split()) for pre in page.css("div.highlight pre")],
        }
        print(json.dumps(row), file=out)
