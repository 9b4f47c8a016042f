import csv
import json
from collections import defaultdict

sales = defaultdict(list)
with open("sales.csv", newline="") as file:
    for row in csv.DictReader(file):
        sales[int(row["id"])].append(row)
with open("sales.jsonl") as file, open("out.jsonl", "w") as out:
    for payment in map(json.loads, file):
        for sale in sales[payment["id"]]:
            print(json.dumps({"shop": sale["shop"], "amount": payment["amount"]}), file=out)
