graphs:
  start:
    - each: [{id: 1}]
    - once: ${item.id}
      across_runs: true
    - write: new.csv
