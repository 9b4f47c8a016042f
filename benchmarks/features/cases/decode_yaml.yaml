args: {site: "http://localhost/"}
graphs:
  start:
    - fetch: ${site}sales.yaml
    - decode: ${page}
      format: yaml
      as: [{id: int, shop: str, amount: float}]
    - write: out.jsonl
