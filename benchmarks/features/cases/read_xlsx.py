import json

import openpyxl

sheet = openpyxl.load_workbook("sales.xlsx", read_only=True).active
with open("out.jsonl", "w") as out:
    for id, _, shop, amount in sheet.iter_rows(min_row=2, values_only=True):
        if amount > 99:
            print(json.dumps({"id": id, "shop": shop, "amount": amount}), file=out)
