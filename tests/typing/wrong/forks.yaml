graphs:
  start:
    - fork:
        - [let: {a: 1, total: 1, kept: 1}]
        - [let: {a: 2}]
      join: [a, totl]
    - log: ${a} ${kept}
