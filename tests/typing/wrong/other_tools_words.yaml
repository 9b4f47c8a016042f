graphs:
  start:
    - get: https://example.com/
    - extract:
        price: {selector: .price, type: float}
    - filter: ${item.price < 20}
    - save: cheap.csv
