import json

with open("sales.jsonl") as file, open("out.jsonl", "w") as out:
    for sale in map(json.loads, file):
        if sale["amount"] > 99:
            print(json.dumps({key: sale[key] for key in ("id", "shop", "amount")}), file=out)
