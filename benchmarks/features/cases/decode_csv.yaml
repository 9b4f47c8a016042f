args: {site: "http://localhost/"}
graphs:
  start:
    - fetch: ${site}sales.csv
    - decode: ${page}
      format: csv
      as: [{id: int, shop: str, amount: float}]
    - write: out.jsonl
