import csv
import json

with open("sales.csv", newline="") as file, open("out.jsonl", "w") as out:
    for row in csv.DictReader(file):
        sale = {"id": int(row["id"]), "shop": row["shop"], "amount": float(row["amount"])}
        if sale["amount"] > 99:
            print(json.dumps(sale), file=out)
