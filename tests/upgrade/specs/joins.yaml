args: {label: x}
graphs:
  start:
    - let: {at: "${from_millis(5)}"}
    - fetch: http://shop.test/item/7
    - {write: rows.jsonl, from: first}
    - try:
        - fork:
            - [{write: rows.jsonl, from: left}, let: {a: done}]
            - - each: [1, 2, 3]
                concurrency: 2
                do:
                  - {write: rows.jsonl, from: "element ${item}"}
                  - {if: "${item == 2}", then: [{fetch: "http://shop.test/slow", put: other}]}
                collect: ${item}
          join: [a, items]
        - fail: ${a} ${to_json(items)}
      retries: 1
      catch:
        - extract: {name: h1}
        - {write: rows.jsonl, from: "${label} ${at} ${item.name} ${error.message}"}
