graphs:
  start:
    - each: [1, 2]
    - once: ${item}
      across_runs: true
    - {write: history.jsonl, append: true, from: "${item}"}
    - {if: "${item == 2}", then: [{fetch: "http://shop.test/alert", json: "${item}"}]}
    - {write: sent.jsonl, append: true, from: "${item}"}
