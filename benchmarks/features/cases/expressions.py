import json
import sys

with open("out.jsonl", "w") as out:
    for number in range(int(sys.argv[1])):
        words = f"Lot {number} of the Spring Sale".split(" ")
        lot = {
            "slug": "-".join(word.lower() for word in words if len(word) > 2),
            "longest": max(len(word) for word in words),
            "price": round(number * 1.19, 2),
        }
        print(json.dumps(lot), file=out)
