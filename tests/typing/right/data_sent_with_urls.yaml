args: {shop: Acme}
graphs:
  start:
    - fetch: https://example.com/
    - follow: a
      with: {currency: EUR}
      to:
        - fetch: ${url}
        - log: ${shop} ${currency} ${page.url}
