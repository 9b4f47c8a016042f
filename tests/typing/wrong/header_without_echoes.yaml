arg: {url: "https://example.com/"}
env: TOKEN
plugins: helpers.py
imports: [library.yaml]
graphs:
  start:
    - fetch: ${url}
      headers: {Authorization: "${env.TOKEN}"}
    - log: ${slug(page.url)}
    - call: library.greet
    - sleep: 5
