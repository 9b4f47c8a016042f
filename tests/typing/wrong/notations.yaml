graphs:
  start:
    - every: 61 * * * *
    - fetch: example.com
      timeout: 30
      max_size: large
    - extract:
        a: h1[
        b: {xpath: "//a["}
        c: {css: p, regex: "("}
        d: {css: p, as: string}
    - decode: ${page.text}
      path: $[
    - throttle: 5
    - goto: nowhere
