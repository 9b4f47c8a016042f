args: {count: 100}
graphs:
  start:
    - each: ${range(0, count)}
    - fork:
        - [let: {net: "${item * 100}"}]
        - [let: {tax: "${item * 19}"}]
      join: [net, tax]
    - write: out.jsonl
      from: {gross: "${net + tax}"}
