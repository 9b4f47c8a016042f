graphs:
  start:
    - read: access.txt
    - keep: ${' 404 ' in item}
    - write: out.txt
      from: ${split(item, ' ')[0]}
