import json
import re
import sys
from datetime import datetime
from urllib.request import urlopen

from selectolax.lexbor import LexborHTMLParser

page = LexborHTMLParser(urlopen(f"{sys.argv[1]}table.html").read())
with open("out.jsonl", "w") as out:
    for row in page.css("tr.sale"):
        id = re.search(r"/(\d+)\.html", row.css_first("a").attributes["href"])[1]
        day = re.search(r"Sold on (\d+ \w+ \d+)", row.css_first("td.note").text())[1]
        sale = {"id": int(id), "day": datetime.strptime(day, "%d %B %Y").date().isoformat()}
        print(json.dumps(sale), file=out)
