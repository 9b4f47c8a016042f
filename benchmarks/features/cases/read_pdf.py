import json

import pdfplumber

with pdfplumber.open("sales.pdf") as document, open("out.jsonl", "w") as out:
    for page in document.pages:
        for id, _, shop, amount in page.extract_table()[1:]:
            print(json.dumps({"id": int(id), "shop": shop, "amount": float(amount)}), file=out)
        page.close()
