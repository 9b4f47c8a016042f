args: {n: 1}
graphs:
  start:
    - if: ${n > 0}
      then:
        - let: {only: 1, both: 1, record: {a: 1}}
      else:
        - let: {both: one, record: {b: 1}}
    - log: ${only}
    - log: ${both}
    - log: ${record}
