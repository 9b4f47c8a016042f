graphs:
  start:
    - read: reviews.csv.gz
      as: {at: time, stars: int, text: str, verified: bool, votes: "int?"}
    - keep: ${item.verified and item.votes == 7}
    - write: out.jsonl
      from: {stars: "${item.stars}", text: "${item.text}", at: "${to_millis(item.at)}"}
