env: [PASSWORD]
graphs:
  start: [dispatch: shapes, dispatch: keys, dispatch: data]
  shapes:
    - fetch: https://example.com/
      steps:
        - {clik: .more}
        - {optional: true}
        - {click: .a, hover: .b}
        - {fill: "#search"}
        - {press: Enter, repeat: 3}
        - {click: "a::attr(href)"}
        - {click: "a[", partial: true}
        - {click: .export, download: a.csv, repeat: 2}
  keys:
    - fetch: https://example.com/
      steps: [press: enter]
      capture: (api
  data:
    - let: {term: tea}
    - fetch: https://example.com/
      cache: 1d
      steps:
        - {fill: "#search", with: "${trem}"}
        - {fill: "#search", with: [a, b]}
        - {check: "#new", with: "${term}"}
        - {screenshot: "${env.PASSWORD}.png"}
        - {script: "console.log(`${term}`)"}
    - log: ${page.captured[0].txt}
