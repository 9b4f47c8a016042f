graphs:
  start:
    - write: out.jsonl
      from: {hello: world}
