args: {site: "http://localhost/"}
graphs:
  start:
    - read: pages.txt
    - fetch: ${site}${item}
    - extract:
        title: {xpath: //title}
        next: {xpath: "//a[@accesskey='n']/@href", optional: true}
        functions: {xpath: "//code[@class='function']", all: true}
    - write: out.jsonl
