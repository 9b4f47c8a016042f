import json
import sys

with open("out.jsonl", "w") as out:
    for n in range(int(sys.argv[1])):
        out.write(json.dumps({"id": n, "shop": f"shop {n % 500}", "amount": n / 4}) + "\n")
