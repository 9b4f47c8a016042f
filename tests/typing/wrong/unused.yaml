graphs:
  start:
    - let: {unread: 1}
    - write: out.csv
      from: {a: 1}
    - stop: done
    - log: too late
  forgotten:
    - log: never
