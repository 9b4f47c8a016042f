args: {site: "http://localhost/"}
graphs:
  start:
    - fetch: ${site}products.html
    - extract:
        products: {schema: Product, all: true, as: {sku: int, name: str, offers: {price: float}}}
    - write: out.jsonl
      from: "${[{sku: p.sku, name: p.name, price: p.offers.price} for p in item.products]}"
