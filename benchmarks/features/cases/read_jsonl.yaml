graphs:
  start:
    - read: sales.jsonl
      as: {id: int, shop: str, amount: float}
    - keep: ${item.amount > 99}
    - write: out.jsonl
