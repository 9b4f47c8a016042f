args: {site: "http://localhost/"}
graphs:
  start:
    - fetch: ${site}table.html
    - extract:
        shop: td.shop
        link: a::attr(href)
        amount: {css: td.amount, as: float}
      rows: tr.sale
    - write: out.jsonl
      from: ${items}
