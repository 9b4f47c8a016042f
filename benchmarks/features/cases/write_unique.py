import csv
import sys

latest = {}
for n in range(int(sys.argv[1])):
    sale = {"id": n - n // 10, "shop": f"shop {n % 500}", "amount": n / 4}
    latest[sale["id"]] = sale
with open("out.csv", "w", newline="") as out:
    writer = csv.DictWriter(out, ["id", "shop", "amount"])
    writer.writeheader()
    writer.writerows(latest.values())
