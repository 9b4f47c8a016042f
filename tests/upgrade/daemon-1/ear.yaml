streams: {numbers: {n: int}}
graphs:
  hear:
    - listen: numbers
    - write: ear.jsonl
      from: {n: "${item.n}", edition: 1}
