graphs:
  start:
    - let: {n: 0, nest: []}
    - limit: ${n}
      label: again
    - let: {n: "${n + 0.5}", nest: ["${nest}"]}
    - goto: again
