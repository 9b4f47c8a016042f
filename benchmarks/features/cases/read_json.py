import json

with open("sales.json") as file, open("out.jsonl", "w") as out:
    for sale in json.load(file):
        if sale["amount"] > 99:
            print(json.dumps({key: sale[key] for key in ("id", "shop", "amount")}), file=out)
