args: {site: "http://localhost/"}
require:
  - ${outcome.rows > 0}
graphs:
  start:
    - read: sales.csv
    - write: out.csv
  report:
    - finish: ok
    - notify: ${outcome.summary}
      to: ${site.replace('http', 'json')}sale.json?method=GET
