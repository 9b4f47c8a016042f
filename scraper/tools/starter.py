"""The spec that a new user begins with."""

STARTER = """\
# Lists a page, and those on its site that it links to, in pages.csv.
args:
  url: {as: url, help: The page to begin at}

graphs:
  start:
    - fetch: ${url}
    - follow: a[href] # Each link begins a flow of its own, once.
      to: start
      depth: 1
    - extract:
        title: {css: title, optional: true}
        heading: {css: h1, optional: true}
    - write: pages.csv
      from:
        url: ${page.url}
        title: ${item.title}
        heading: ${item.heading}
"""
