import csv
import json
import sqlite3

database = sqlite3.connect("sales.db")
with open("sales.csv", newline="") as file, open("out.jsonl", "w") as out:
    for row in csv.DictReader(file):
        found = database.execute("SELECT shop, amount FROM sales WHERE id = ?", [int(row["id"])])
        for shop, amount in found:
            print(json.dumps({"shop": shop, "amount": amount}), file=out)
