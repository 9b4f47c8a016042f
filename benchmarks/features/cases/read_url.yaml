args: {site: "http://localhost/"}
graphs:
  start:
    - read: ${site}sales.zip/*.csv
      header: false
      as: {id: int, at: int, shop: str, amount: float}
    - keep: ${item.amount > 99}
    - write: out.jsonl
