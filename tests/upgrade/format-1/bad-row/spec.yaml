graphs:
  start:
    - read: ids.csv
      as: {id: int}
    - {write: rows.jsonl, from: "id ${item.id}"}
