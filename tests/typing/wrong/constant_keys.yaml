args: {url: "https://example.com/", count: int}
graphs:
  start:
    - each: [{id: 1}]
    - once: id
    - changed: item.id
    - log: "{{ item.id }} of {count}"
    - write: out.csv
      from: {url: url, link: $url}
    - window: all
      aggregate: {rows: count()}
    - log: ${item.rows}
