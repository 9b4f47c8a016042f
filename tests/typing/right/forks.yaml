graphs:
  start:
    - let: {a: 0}
    - fork: [first, [let: {b: two}]]
      join: [a, b]
    - log: ${a + len(b)}
  first:
    - let: {a: "${a + 1}"}
