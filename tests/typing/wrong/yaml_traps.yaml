graphs:
  start:
    - fetch: https://example.com/
    - let: {a: ${page.url}}
    - extract:
        title: div #main h1
    - write: -
