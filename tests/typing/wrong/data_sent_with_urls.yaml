graphs:
  start:
    - fetch: https://example.com/
    - extract: {section: h1}
    - follow: a
      to: [log: "${url} is in ${item.section}"]
    - visit: https://example.com/about
      to: [log: "${page.url}"]
