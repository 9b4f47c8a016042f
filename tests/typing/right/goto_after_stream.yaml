graphs:
  start:
    - each: [1, 2]
      do: [log: "${item}"]
    - limit: 2
    - goto: start
