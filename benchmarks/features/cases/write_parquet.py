import sys

import pyarrow as pa
import pyarrow.parquet as pq

sales = [{"id": n, "shop": f"shop {n % 500}", "amount": n / 4} for n in range(int(sys.argv[1]))]
pq.write_table(pa.Table.from_pylist(sales), "out.parquet")
