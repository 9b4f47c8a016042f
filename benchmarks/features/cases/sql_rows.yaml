graphs:
  start:
    - sql: SELECT id, shop, amount FROM sales
      database: sales.db
      as: {id: int, shop: str, amount: float}
    - write: out.jsonl
      from: ${items}
