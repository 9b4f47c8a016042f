graphs:
  start:
    - let: {value: text}
    - call: show
    - log: ${upper(value)}
    - let: {value: 1}
    - call: show
    - log: ${value + 1}
  show:
    - log: ${value}
