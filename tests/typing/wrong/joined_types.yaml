args: {n: 1}
graphs:
  start:
    - switch: ${n}
      cases:
        1: [let: {number: 1, maybe: a}]
        two: [let: {number: 2, maybe: b}]
      else: [let: {number: 1.5, maybe: null}]
    - limit: ${number}
    - log: ${upper(maybe)}
