graphs:
  start:
    - let: {n: 0, seen: [], last: null}
    - log: ${last ?? 0}
      label: again
    - let: {n: "${n + 0.5}", seen: "${seen + [n]}", last: "${n}"}
    - if: ${len(seen) < 3}
      then: [goto: again]
