args:
  url: https://books.toscrape.com/
graphs:
  start:
    - fetch: ${url}
    - follow: li.next a
      to: start
    - follow: h3 a
      to: book
  book:
    - fetch: ${url}
    - extract:
        title: h1
        price: {css: .price_color, as: float}
        cover: {css: "#product_gallery img::attr(src)", as: url}
    - keep: ${item.price < 20}
    - write: books.csv
