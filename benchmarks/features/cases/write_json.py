import json
import sys

sales = [{"id": n, "shop": f"shop {n % 500}", "amount": n / 4} for n in range(int(sys.argv[1]))]
with open("out.json", "w") as out:
    out.write(json.dumps(sales))
