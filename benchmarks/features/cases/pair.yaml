streams:
  sales: {id: int, shop: str}
  payments: {id: int, amount: float}
graphs:
  start:
    - read: sales.csv
      as: {id: int, shop: str}
      do: [emit: sales]
    - read: sales.jsonl
      as: {id: int, amount: float}
      do: [emit: payments]
  paid:
    - pair: [sales, payments]
      on: {sales: "${sales.id}", payments: "${payments.id}"}
    - write: out.jsonl
      from: {shop: "${sales.shop}", amount: "${payments.amount}"}
