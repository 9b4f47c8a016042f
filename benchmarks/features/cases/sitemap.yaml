args: {site: "http://localhost/"}
graphs:
  start:
    - sitemap: ${site}sitemap.xml
      since: 2024-01-03
    - write: out.txt
      from: ${url}
