graphs:
  start:
    - let: {value: text}
    - call: shout
    - let: {value: 1}
    - call: shout
  shout:
    - log: ${upper(value)}
