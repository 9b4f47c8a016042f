types:
  Book:
    title: str
    authors: [Author]
    prices: map[float]
  Author: {name: str}
graphs:
  start:
    - decode: "{}"
      as: Book
    - log: ${item.authors[0].name} ${item.prices["EUR"] ?? 0}
