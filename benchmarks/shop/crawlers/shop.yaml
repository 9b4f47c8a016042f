args:
  url: {as: url, help: The shop's front page}
http: {per_host: 32}
graphs:
  start:
    - fetch: ${url}
    - follow: a.next
      to: start
    - follow: .card a
      to: product
  product:
    - fetch: ${url}
    - follow: .card a
      to: product
    - extract:
        sku: .sku
        title: h1
        price: {css: .price, as: float}
        tags: {css: .tags li, all: true}
    - write: rows.jsonl
