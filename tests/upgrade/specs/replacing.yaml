graphs:
  start:
    - each: [1, 2, 3, 4]
    - fetch: http://shop.test/item/${item}
    - extract: {name: h1}
    - write: items.csv
    - write: items.json
    - write: history.csv
      append: true
    - write: latest.csv
      unique: [name]
    - limit: 3
    - write: three.jsonl
      from: passed
