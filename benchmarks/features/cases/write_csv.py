import csv
import sys

with open("out.csv", "w", newline="") as out:
    writer = csv.DictWriter(out, ["id", "shop", "amount"])
    writer.writeheader()
    for n in range(int(sys.argv[1])):
        writer.writerow({"id": n, "shop": f"shop {n % 500}", "amount": n / 4})
