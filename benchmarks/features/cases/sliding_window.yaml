graphs:
  start:
    - read: sales.csv
      as: {id: int, at: int, shop: str}
    - window: 5m
      slide: 1m
      time: ${from_millis(item.at)}
      by: {shop: "${item.shop}"}
      aggregate: {sales: "${count()}", latest: "${max(item.id)}"}
    - write: out.csv
      from:
        start: ${to_millis(item.start)}
        shop: ${item.shop}
        sales: ${item.sales}
        latest: ${item.latest}
