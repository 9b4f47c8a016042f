graphs:
  start:
    - download: https://example.com/a.pdf
      path: a.pdf
      render: true
      cache: 1d
    - sitemap: https://example.com/
      render: true
