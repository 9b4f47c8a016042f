graphs:
  start:
    - read: sales.parquet
      as: {id: int, shop: str, amount: float}
    - keep: ${item.amount > 99}
    - write: out.jsonl
