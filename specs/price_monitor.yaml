# Looks at a shop's prices every hour, and tells a chat webhook of each one that has moved.
#
#   WEBHOOK=https://chat.example.com/hooks/… scraper run specs/price_monitor.yaml url=…
args:
  url: {as: url, help: A listing that is laid out like those of books.toscrape.com}
  interval: 1h
env: [WEBHOOK]
graphs:
  start:
    - every: ${interval}
    - fetch: ${url}
    - extract:
        title: h3 a::attr(title)
        link: {css: "h3 a::attr(href)", as: url}
        price: {css: .price_color, as: float}
      rows: .product_pod
    - each: ${items}

    # Prices are remembered from run to run. If the alert below fails, the next round
    # sends it.
    - changed: ${item.price}
      key: ${item.link}
    - keep: ${previous != null}  # A first sighting is no news.
    - fetch: ${env.WEBHOOK}
      json:
        text: ${item.title} went from ${previous} to ${item.price}
        link: ${item.link}
