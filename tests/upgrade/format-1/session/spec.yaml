env: [KEY, PIN]
graphs:
  start:
    - each: [ann, bob]
      put: who
    - fetch: http://shop.test/enter
      query: {for: "${who}", key: "${env.KEY}", pin: "${env.PIN}"}
      session: ${who}
    - follow: a
      to:
        - fetch: ${url}
          session: ${who}
        - extract: {cookie: h1}
        - {write: rows.jsonl, from: "${who} has ${item.cookie}"}
