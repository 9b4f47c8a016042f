graphs:
  start:
    - fetch https://example.com/
    - follow: a
    - to: start
    - extract:
      title: h1
    - if: ${true}
    - then: [log: a]
    - fork:
        - log: a
    - log: one
      write: two.csv
    - fetch:
        url: https://example.com/
