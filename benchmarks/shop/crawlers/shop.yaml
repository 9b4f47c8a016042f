args:
  url: {as: url, help: The first page}
http: {per_host: 32, concurrency: 256}
graphs:
  start:
    - fetch: ${url}
    - follow: a.next
      to: start
      offsite: true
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
