args: {site: "http://localhost/"}
graphs:
  start:
    - fetch: ${site}grid.html
    - extract:
        shop: {column: Shop}
        id: {column: [Sale, Number], as: int}
        amount: {column: [Sale, Amount], as: float}
      table: table
    - write: out.jsonl
      from: ${items}
