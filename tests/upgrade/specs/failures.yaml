streams:
  wanted: {id: int}
graphs:
  start:
    - dispatch:
        - {write: rows.jsonl, from: before}
        - fetch: http://shop.test/broken
        - {write: rows.jsonl, from: after}
    - dispatch:
        - fork:
            - [{write: rows.jsonl, from: left}, let: {a: 1}]
            - [fetch: "http://shop.test/broken", let: {b: 2}]
          join: [a, b]
        - {write: rows.jsonl, from: "fork ${a} ${b}"}
    - dispatch:
        - each: [1, 2, 3]
          concurrency: 1
          do:
            - {write: rows.jsonl, from: "element ${item}"}
            - {if: "${item == 2}", then: [fetch: "http://shop.test/broken"]}
          collect: ${item}
        - {write: rows.jsonl, from: "sum ${sum(items)}"}
    - emit: wanted
      from: {id: 1}
  wanted:
    - listen: wanted
    - {visit: "http://shop.test/item/${item.id}", to: page}
    - {write: rows.jsonl, from: event}
    - fetch: http://shop.test/broken
    - {visit: ["http://shop.test/item/1", "http://shop.test/item/2"], to: page}
  page:
    - {write: rows.jsonl, from: "${url}"}
