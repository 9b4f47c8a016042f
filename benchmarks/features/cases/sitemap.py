import sys
from datetime import UTC, datetime
from urllib.request import urlopen

from lxml import etree

SINCE = datetime(2024, 1, 3, tzinfo=UTC)

with open("out.txt", "w") as out:
    for entry in etree.parse(urlopen(f"{sys.argv[1]}sitemap.xml")).getroot():
        if datetime.fromisoformat(entry.findtext("{*}lastmod")) >= SINCE:
            print(entry.findtext("{*}loc"), file=out)
