# Every morning, looks at the products that a spreadsheet lists in its column `url`. It keeps a table
# of them current, uploads that as a workbook, mails each price drop, and says when the site has changed.
#
#   ALERTS=mailtos://… scraper run specs/price_watch.yaml watchlist=watchlist.xlsx reports=s3://BUCKET/prices
zone: Europe/Berlin
args:
  watchlist: watchlist.xlsx
  reports: reports
env: [ALERTS]
types:
  Product: {url: str, title: str, price: float, seen: time, missing_since: "time?"}

# A site that has moved all its pages answers 404 for each. That must not pass for an empty shop.
require:
  - ${outcome.rows > 0 and outcome.rows >= outcome.pages / 2}

graphs:
  start:
    - every: 0 6 * * *
      at_once: false
    - read: ${watchlist}
      as: {url: url}
    - visit: ${item.url}
      to: product

  # The pages are laid out like those of books.toscrape.com.
  product:
    - fetch: ${url}
      allow: [404, 410]
    - keep: ${page.status == 200}
    - extract:
        title: .product_main h1
        price: {css: .product_main .price_color, as: float}

    # A product that a good round does not write is marked. A troubled round marks none.
    - write: prices.db
      from: {url: "${url}", title: "${item.title}", price: "${item.price}", seen: "${now()}"}
      unique: [url]
      missing: mark

    - changed: ${item.price}
      key: ${url}
    - keep: ${previous != null and item.price < previous}
    - notify: "${item.title} fell from ${previous} to ${item.price}: ${url}"
      title: A price has dropped
      to: ${env.ALERTS}

  upload:
    - finish: ok
    - sql: SELECT url, title, price, seen, missing_since FROM prices ORDER BY title
      database: prices.db
      as: Product
    - write: ${reports}/${format_time(now(), '%Y-%m-%d')}.xlsx
      from: ${items}
      unique: [url]  # A morning that was missed is made up for, so a day can have two rounds.

  alarm:
    - finish: troubled
    - notify: ${outcome.summary}
      title: The price watch needs a look
      to: ${env.ALERTS}
