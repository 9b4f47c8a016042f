graphs:
  start:
    - fetch: https://example.com/ping
    - sql: DELETE FROM prices
      database: shop.db
