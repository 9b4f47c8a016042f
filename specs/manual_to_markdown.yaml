# A documentation site as Markdown, a row for each page.
args:
  url: {as: url, help: The front page of a site or a manual}
graphs:
  start:
    - {visit: "${url}", to: page}
  page:
    - fetch: ${url}
    - {follow: 'a[href*=".html"]', match: '\.html$', to: page}
    - extract: {title: title, text: {main: true, as: markdown}}
    - write: manual.jsonl
      from: "${{url: page.url, **item}}"
