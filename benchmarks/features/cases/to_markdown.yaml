args: {site: "http://localhost/"}
graphs:
  start:
    - read: pages.txt
    - fetch: ${site}${item}
    - extract: {text: {css: "[role=main]", drop: .headerlink, as: markdown}}
    - write: out.jsonl
      from: {has_code: "${'```' in item.text}"}
