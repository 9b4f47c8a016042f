spec: stocks.yaml
inputs:
  quotes:
    0: [{symbol: ACME, price: 133.21, volume: 500}]
    250: [{symbol: BOLT, price: 13.321, volume: 80}, {symbol: ACME, price: 140, volume: 20}]
expect:
  euro_quotes:
    0:
      - {symbol: ACME, price: 100, currency: EUR}
    250:
      - {symbol: BOLT, price: 10, currency: EUR}
      - {symbol: ACME, price: 105.1, currency: EUR}
