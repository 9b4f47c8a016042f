args: {site: "http://localhost/", count: 100}
graphs:
  start:
    - each: ${range(0, count)}
      do:
        - fetch: ${site}sale.json?id=${item}
        - decode: ${page}
          as: {amount: float}
      collect: ${item.amount}
    - write: out.jsonl
      from: {sales: "${len(items)}", total: "${sum(items)}"}
