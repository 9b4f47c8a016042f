args: {count: 100}
graphs:
  start:
    - each: ${range(0, count)}
    - write: out.db
      from: {id: "${item}", shop: "shop ${item % 500}", amount: "${item / 4}"}
      unique: [id]
      missing: mark
