import json
import sys


def tidy(name: str) -> str:
    return name.strip().replace("Store ", "").upper()


def gross(net: float) -> float:
    return round(net * 1.19, 2)


with open("out.jsonl", "w") as out:
    for number in range(int(sys.argv[1])):
        print(json.dumps({"name": tidy(f" Store no. {number}"), "price": gross(number)}), file=out)
