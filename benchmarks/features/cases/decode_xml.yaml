args: {site: "http://localhost/"}
graphs:
  start:
    - fetch: ${site}sales.xml
    - decode: ${page}
      format: xml
      path: $.sales.sale
      as: [{id: int, shop: str, amount: float}]
    - write: out.jsonl
