# Invoices from behind a login form.
#
#   PASSWORD=… scraper run specs/form_login.yaml site=https://shop.example.com user=ada
args:
  site: {as: str, help: "The site's address, without a slash at the end"}
  user: {as: str, help: The name to sign in with}
env: [PASSWORD]
http:
  login: sign_in
  # Once a session has lapsed, this site redirects to its form.
  logged_out: ${path(page.url) == "/login"}
graphs:
  start:
    - visit: ${site}/invoices
      to: invoices

  invoices:
    - fetch: ${url}
    - follow: a[rel=next]
      to: invoices
    - extract:
        number: .number
        issued: {css: .issued, as: date}
        amount: {css: .amount, as: float}
      rows: tr.invoice
    - write: invoices.csv
      from: ${items}

  sign_in:
    - fetch: ${site}/login
    - submit: form#login  # Hidden fields, such as a CSRF token, are sent too.
      form:
        username: ${user}
        password: ${env.PASSWORD}
