# One stream made from another, as in JEPC's FAQ: convert a field, drop one, and add one.
args:
  dollars_per_euro: 1.3321
streams:
  quotes: {symbol: str, price: float, volume: int}
  euro_quotes: {symbol: str, price: float, currency: str}
graphs:
  convert:
    - listen: quotes
    - emit: euro_quotes
      from:
        symbol: ${item.symbol}
        price: ${round(item.price / dollars_per_euro, 2)}
        currency: EUR
