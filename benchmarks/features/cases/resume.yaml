args: {site: "http://localhost/", count: 100}
graphs:
  start:
    - visit: ${[site + 'sale.json?id=' + str(id) for id in range(0, count)]}
      to: sale
  sale:
    - fetch: ${url}
    - decode: ${page}
      as: {amount: float}
    - write: out.jsonl
      from: {url: "${url}", amount: "${item.amount}"}
