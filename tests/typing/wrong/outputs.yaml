args: {name: out}
graphs:
  start:
    - {write: a.csv, from: {x: 1}}
    - {write: ./a.csv, from: {y: 1}}
    - {write: "${name}", from: {x: 1}}
    - {write: a.xml, from: {x: 1}}
    - {write: b.csv, from: 1}
