import csv
import sys

from apprise import Apprise

with open("sales.csv", newline="") as sales, open("out.csv", "w", newline="") as out:
    writer, count = csv.writer(out), 0
    writer.writerow(["id", "shop", "amount"])
    for row in csv.DictReader(sales):
        writer.writerow([int(row["id"]), row["shop"], float(row["amount"])])
        count += 1
assert count
assert Apprise(f"{sys.argv[1].replace('http', 'json')}sale.json?method=GET").notify(f"{count} rows")
