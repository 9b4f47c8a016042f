graphs:
  start:
    - read: ftp://example.com/books.csv
      as: {title: str}
    - write: sqlite:///books.db
    - write: ftp://bucket/${item.title}.csv
    - sql: SELECT 1
      database: mysql://db.example.com/books
    - download: https://example.com/
      path: file:///home.html
