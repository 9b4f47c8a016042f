args:
  url: {as: url, help: The first page}
  browser: {as: str, help: The Chromium program}
http:
  browser: ${browser}
graphs:
  start:
    - fetch: ${url}
      render: .card
    - follow: a.next
      to: start
    - follow: .card a
      to: product
  product:
    - fetch: ${url}
      render: .sku
    - follow: .card a
      to: product
    - extract:
        sku: .sku
        title: h1
        price: {css: .price, as: float}
        tags: {css: .tags li, all: true}
    - write: rows.jsonl
