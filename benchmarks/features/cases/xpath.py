import json
import sys
from urllib.request import urlopen

import lxml.html


def text(element):
    return " ".join(element.text_content().split())


with open("pages.txt") as paths, open("out.jsonl", "w") as out:
    for path in paths:
        page = lxml.html.fromstring(urlopen(sys.argv[1] + path.strip()).read())
        row = {
            "title": text(page.xpath("//title")[0]),
            "next": next(iter(page.xpath("//a[@accesskey='n']/@href")), None),
            "functions": [text(code) for code in page.xpath("//code[@class='function']")],
        }
        print(json.dumps(row), file=out)
