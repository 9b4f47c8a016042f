args: {n: 1}
graphs:
  start:
    - if: ${n > 0}
      then:
        - let: {number: 1, maybe: a, list: [1], record: {a: 1}, clash: 1}
      else:
        - let: {number: 1.5, maybe: null, list: [], record: {a: 2.5}, clash: one}
    - log: ${number + sum(list) + record.a} ${maybe ?? "none"}
    - let: {clash: true} # A conflict that is never read does no harm.
    - keep: ${clash}
