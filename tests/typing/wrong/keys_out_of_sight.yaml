graphs:
  start:
    - let: {a: 1, b: "${a}"}
    - each: [1]
      do: [let: {inner: 1}]
    - log: ${inner}
    - try: [let: {tried: 1}]
      catch: [log: "${error.mesage}"]
    - log: ${tried}
