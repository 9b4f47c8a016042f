args:
  count: {as: int, default: many}
  size: {type: int}
  limit: {as: int, description: How many}
  env: 1
  2nd: b
graphs:
  start:
    - log: ${cuont}
