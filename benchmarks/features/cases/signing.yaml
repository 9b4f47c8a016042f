args: {site: "http://localhost/", count: 100}
env: [PATH]  # Any variable serves as the key, and this one is always set.
graphs:
  start:
    - each: ${range(0, count)}
    - let: {id: "${item}"}
    - fetch: ${site}sale.json?id=${id}&signature=${hmac(env.PATH, str(id))}
    - decode: ${page}
      as: {amount: float}
    - write: out.jsonl
      from: {id: "${id}", amount: "${item.amount}"}
