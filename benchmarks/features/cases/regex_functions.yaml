graphs:
  start:
    - read: access.txt
    - keep: ${matches(item, '" [23]\\d\\d ')}
    - write: out.csv
      from:
        path: ${find(item, '"GET (\\S+)') ?? ''}
        client: ${replace_all(item, '\\.\\d+ .*', '.0')}
