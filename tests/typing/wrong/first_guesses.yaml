graphs:
  start:
    - fetch: https://example.com/
    - extract: {name: h1}
      rows: .product
    - write: products.csv
    - extract:
        source: ${page.url}
        tags: {css: .tag, multiple: true}
    - fetch: https://example.com/search
      data: {q: tea}
    - log: ["${page.json()}", "${page.text.contains('tea')}", "${today()}"]
