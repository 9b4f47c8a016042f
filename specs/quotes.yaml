# Every quote on a site, joined with the page about its author.
#
#   scraper run specs/quotes.yaml
args:
  url: https://quotes.toscrape.com/
http:
  cache: round  # Many quotes share an author, whose page is then fetched only once.
graphs:
  start:
    - fetch: ${url}
    - follow: li.next a
      to: start
    - extract:
        text: .text
        tags: {css: .tag, all: true}
        about: {css: ".author + a::attr(href)", as: url}
      rows: .quote

    # From here on, each quote is a flow of its own.
    - each: ${items}
      put: quote
    - fetch: ${quote.about}
    - extract:
        author: .author-title
        born: {css: .author-born-date, as: date}
        birthplace: {css: .author-born-location, regex: "^in (.+)"}
    - write: quotes.jsonl
      from: "${{text: quote.text, tags: quote.tags, **item}}"
