args: {site: "http://localhost/"}
graphs:
  start:
    - read: pages.txt
    - fetch: ${site}${item}
    - extract:
        title: title
        anchors: {css: "dt::attr(id)", all: true}
        code: {css: div.highlight pre, all: true}
    - write: out.jsonl
