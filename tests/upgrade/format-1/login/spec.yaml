env: [KEY]
http: {login: sign_in}
graphs:
  sign_in:
    - {fetch: "http://shop.test/token", form: {key: "${env.KEY}"}}
    - extract: {token: h1}
    - let: {headers: {Authorization: "Bearer ${item.token}"}}
  start:
    - fetch: http://shop.test/account
    - follow: a
      to: [fetch: "${url}", extract: {orders: h1}, write: rows.jsonl]
