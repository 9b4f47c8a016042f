args: {site: "http://localhost/", count: 100}
plugins: [middleware_plugin.py]
http: {middleware: tagged}
graphs:
  start:
    - each: ${range(0, count)}
    - let: {id: "${item}"}
    - fetch: ${site}sale.json?id=${id}
      method: GET
      body: <id>${id}</id>
    - decode: ${page}
      as: {amount: float}
    - write: out.jsonl
      from: {id: "${id}", amount: "${item.amount}", next: "${page.links.next ?? ''}"}
