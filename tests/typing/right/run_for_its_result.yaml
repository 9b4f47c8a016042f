graphs:
  start:
    - let: {answer: 42}
