# All orders from a JSON API that pages by cursor, and whose token expires along the way.
#
#   CLIENT_SECRET=… scraper run specs/paged_api.yaml api=https://api.example.com client=reports
args:
  api: {as: str, help: "The API's address, without a slash at the end"}
  client: {as: str, help: The client's ID}
env: [CLIENT_SECRET]
types:
  Order: {id: int, placed: time, total: float, coupon: str?}
http:
  # Runs before the first request, and again when the API says that the token is no good.
  # The request that was turned away is then repeated.
  login: get_token
  logged_out: ${page.status == 401 or page.status == 403}
graphs:
  start:
    - let: {cursor: null}
    - label: next_page
      fetch: ${api}/orders
      query:
        cursor: ${cursor}  # Null leaves it out.
    - decode: ${page}
      as: {orders: [Order], next: str?}
    - write: orders.csv
      from: ${item.orders}
    - keep: ${item.next != null}
    - let:
        cursor: ${item.next}
    - goto: next_page

  get_token:
    - fetch: ${api}/token
      auth:
        user: ${client}
        password: ${env.CLIENT_SECRET}
      form: {grant_type: client_credentials}
    - decode: ${page}
      as: {access_token: str}
    - let:
        headers:  # The session sends these from now on.
          Authorization: Bearer ${item.access_token}
