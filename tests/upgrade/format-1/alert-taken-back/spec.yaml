graphs:
  start:
    - each: [1, 2]
      put: id
    - fetch: http://shop.test/item/${id}
    - extract: {name: h1, price: {css: b, as: int}}
    - dispatch:
        - once: ${item.name}
          across_runs: true
        - {write: seen.jsonl, append: true, from: "${item.name}"}
    - changed: ${item.price}
      key: ${id}
    - let: {change: "${id}: ${previous ?? 0} to ${item.price}"}
    - {write: history.jsonl, append: true, from: "${change}"}
    - keep: ${previous != null}
    - {fetch: "http://shop.test/alert", json: "${change}"}
    - {write: sent.jsonl, append: true, from: "${change}"}
