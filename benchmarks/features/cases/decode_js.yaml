args: {site: "http://localhost/"}
graphs:
  start:
    - fetch: ${site}sales.js
    - decode: ${page}
      format: js
      as: [{id: int, shop: str, amount: float}]
    - write: out.jsonl
