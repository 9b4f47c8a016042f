import csv
import io
import json
import sys
from urllib.request import urlretrieve
from zipfile import ZipFile

path, _ = urlretrieve(f"{sys.argv[1]}sales.zip", "copy.zip")
with ZipFile(path) as archive, open("out.jsonl", "w") as out:
    for name in archive.namelist():
        for id, at, shop, amount in csv.reader(io.TextIOWrapper(archive.open(name), newline="")):
            sale = {"id": int(id), "at": int(at), "shop": shop, "amount": float(amount)}
            if sale["amount"] > 99:
                print(json.dumps(sale), file=out)
