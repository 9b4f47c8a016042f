args: {site: "http://localhost/"}
graphs:
  start:
    - fetch: ${site}table.html
    - extract:
        sales:
          regex: '/(?P<id>\d+)\.html">(?P<shop>[^<]+)'
          as: {id: int, shop: str}
          all: true
    - write: out.jsonl
      from: ${item.sales}
