graphs:
  start:
    - read: sales.csv
      as: {id: int}
    - sql: SELECT shop, amount FROM sales WHERE id = :id
      database: sales.db
      params: {id: "${item.id}"}
      as: {shop: str, amount: float}
    - write: out.jsonl
      from: ${items}
