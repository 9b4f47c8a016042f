args: {name: out}
graphs:
  start:
    - {write: a.csv, from: {x: 1, y: a}}
    - {write: a.csv, from: {y: null, x: 1.5}}
    - {write: "${name}.csv", from: {z: 1}}
    - {write: a.db, table: one, from: {x: 1}}
    - {write: a.db, table: two, from: {y: 1}}
