args: {count: 100}
graphs:
  start:
    - each: ${range(0, count)}
    - write: out.csv
      from: {id: "${item - item // 10}", shop: "shop ${item % 500}", amount: "${item / 4}"}
      unique: [id]
