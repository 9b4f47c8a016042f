import json

import pyarrow.parquet as pq

with open("out.jsonl", "w") as out:
    for batch in pq.ParquetFile("sales.parquet").iter_batches(columns=["id", "shop", "amount"]):
        for sale in batch.to_pylist():
            if sale["amount"] > 99:
                print(json.dumps(sale), file=out)
