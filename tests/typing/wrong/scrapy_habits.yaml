start_urls: [https://example.com/]
allowed_domains: [example.com]
env: [PASSWORD]
http:
  DOWNLOAD_DELAY: 1s
  proxy: proxies.txt
graphs:
  start:
    - fetch: https://example.com/
      form: {password: "${PASSWORD}"}
    - log: ${response.url} ${', '.join(['a', 'b'])}
    - follow: a
      callback: book
      allow: /books/
      dont_filter: true
      priority: 1
    - visit: https://example.com/
      to: book
  book:
    - fetch: $url
    - fetch: "{{ url }}"
    - extract:
        cover: {css: img, attr: src, re: '.*jpg'}
    - yield: ${item}
    - window: all
      by: ${item.cover}
