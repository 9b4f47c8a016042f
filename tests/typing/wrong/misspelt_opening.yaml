streams: {prices: float}
graphs:
  show:
    - lisen: prices
    - log: ${item}
