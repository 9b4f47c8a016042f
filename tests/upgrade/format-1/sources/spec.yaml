graphs:
  start:
    - dispatch:
        - read: ids.csv
          as: {id: int}
          concurrency: 1
        - fetch: http://shop.test/item/${item.id}
        - {write: read.jsonl, from: "${item.id}"}
    - dispatch:
        - sitemap: http://shop.test/sitemap.xml
          concurrency: 1
        - download: ${url}
          path: files/${url[-1]}.html
        - {write: listed.jsonl, from: "${url[-1]}"}
