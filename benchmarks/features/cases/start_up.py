import json

with open("out.jsonl", "w") as out:
    print(json.dumps({"hello": "world"}), file=out)
