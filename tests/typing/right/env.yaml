env: [NOT_SET_WHILE_CHECKING]
graphs:
  start:
    - fetch: https://example.com/
      headers:
        Authorization: Bearer ${env.NOT_SET_WHILE_CHECKING}
