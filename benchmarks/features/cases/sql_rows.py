import json
import sqlite3

database = sqlite3.connect("sales.db")
with open("out.jsonl", "w") as out:
    for id, shop, amount in database.execute("SELECT id, shop, amount FROM sales"):
        print(json.dumps({"id": id, "shop": shop, "amount": amount}), file=out)
