graphs:
  start:
    - read: sales.pdf
      as: {id: int, shop: str, amount: float}
    - write: out.jsonl
