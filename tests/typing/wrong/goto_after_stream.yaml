graphs:
  start:
    - each: [1, 2]
    - if: ${item > 1}
      then: [goto: start]
