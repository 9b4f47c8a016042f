# A news site's recent articles, found through its sitemaps. Each run adds those that are new.
#
#   scraper run specs/news.yaml url=https://news.example.com/
args:
  url: {as: url, help: "The site's front page, or a sitemap"}
  since: 2d
graphs:
  start:
    - sitemap: ${url}  # Given a front page, it asks robots.txt where the sitemaps are.
      match: /news/
      since: ${since}
    - once: ${url}
      across_runs: true
    - fetch: ${url}
    - extract:
        headline: h1
        published: {css: "article time::attr(datetime)", as: time}
        author: {css: "[rel=author]", optional: true}
        paragraphs: {css: article p, all: true}
    - write: news.jsonl
      from: "${{url: url, **item}}"
      append: true
