args: {site: "http://localhost/"}
require:
  - ${outcome.rows > 0}
graphs:
  start:
    - read: sales.csv
      as: {id: int, shop: str, amount: float}
    - write: out.csv
  report:
    - finish: ok
    - notify: ${outcome.summary}
      to: ${site.replace('http', 'json')}sale.json?method=GET
