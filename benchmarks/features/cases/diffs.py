import json
import sys
from difflib import unified_diff

old = "\n".join(f"Clause {number}." for number in range(500))
with open("out.jsonl", "w") as out:
    for number in range(int(sys.argv[1])):
        new = old.replace(f" {number % 500}.", " withdrawn.")
        _, _, *lines = unified_diff(old.split("\n"), new.split("\n"), n=2, lineterm="")
        print(json.dumps({"change": "\n".join(lines)}), file=out)
