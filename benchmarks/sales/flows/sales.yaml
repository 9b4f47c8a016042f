args:
  sales: sales.csv
graphs:
  start:
    - read: ${sales}
      format: csv
      as: {at: int, shop: str, amount: float}
    - keep: ${item.amount > 0}
    - window: 1m
      time: ${from_millis(item.at)}
      by:
        shop: ${item.shop}
      aggregate:
        total: ${sum(item.amount)}
        sales: ${count()}
    - write: totals.jsonl
      from:
        minute: ${item.start}
        shop: ${item.shop}
        total: ${item.total}
        sales: ${item.sales}
