# Crawls the practice shop into products.csv.
args:
  url: {as: url, help: The shop's front page}

graphs:
  # A listing leads to the next listing, and to each of its products.
  start:
    - fetch: ${url}
    - follow: a.next
      to: start
    - follow: .product h3 a # robots.txt forbids one of these, so it is skipped
      to: product

  # Each product's page becomes a row.
  product:
    - fetch: ${url}
    - extract:
        name: h1
        department: .department
        price: {css: .price, as: float} # "£1,051.77" becomes 1051.77
        stock: {css: .stock, regex: '(\d+) in stock', as: int, default: 0}
    - write: products.csv
