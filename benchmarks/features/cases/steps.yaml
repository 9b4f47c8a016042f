args: {site: "http://localhost/"}
graphs:
  start:
    - fetch: ${site}more.html
      steps: [{click: button, repeat: 1000}]
    - extract: {name: ":scope"}
      rows: p
    - write: out.jsonl
      from: ${items}
