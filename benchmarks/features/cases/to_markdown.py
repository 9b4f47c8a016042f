import json
import sys
from urllib.parse import urljoin
from urllib.request import urlopen

from html_to_markdown import ConversionOptions, convert
from selectolax.lexbor import LexborHTMLParser

options = ConversionOptions(escape_asterisks=True, escape_underscores=True, escape_misc=True)
with open("pages.txt") as paths, open("out.jsonl", "w") as out:
    for path in paths:
        url = sys.argv[1] + path.strip()
        content = LexborHTMLParser(urlopen(url).read()).css_first("[role=main]")
        for anchor in content.css(".headerlink"):
            anchor.remove()
        for link in content.css("a[href]"):
            link.attrs["href"] = urljoin(url, link.attrs["href"])
        print(json.dumps({"has_code": "```" in convert(content.html, options).content}), file=out)
