args: {site: "http://localhost/"}
graphs:
  start:
    - fetch: ${site}table.html
    - extract:
        id: {css: "a::attr(href)", regex: '/(\d+)\.html', as: int}
        day: {css: td.note, regex: 'Sold on (\d+ \w+ \d+)', as: date}
      rows: tr.sale
    - write: out.jsonl
      from: ${items}
