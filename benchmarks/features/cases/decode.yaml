args: {site: "http://localhost/"}
graphs:
  start:
    - fetch: ${site}api.json
    - decode: ${page}
      path: $.data[*]
      as: [{id: int, shop: str, amount: float}]
    - write: out.jsonl
