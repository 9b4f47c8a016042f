graphs:
  start:
    - visit: http://shop.test/list/1
      to: listing
  listing:
    - fetch: ${url}
    - follow: a.item
      to: item
    - follow: a.page
      to: listing
  item:
    - fetch: ${url}
    - extract: {name: h1}
    - write: items.jsonl
    - write: items.csv
    - write: items.json
    - write: items.jsonl.gz
    - write: items.db
      table: items
      unique: [name]
    - once: ${len(item.name)}
    - write: lengths.jsonl
      from: ${len(item.name)}
