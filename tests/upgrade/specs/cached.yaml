http: {cache: 3650d}
graphs:
  start:
    - fetch: http://shop.test/item/1
    - extract: {name: h1}
    - write: rows.jsonl
