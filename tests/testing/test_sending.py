"""Expecting notifications and the bodies of requests."""

ALARM = """
env: [ALERTS]
require: ["${outcome.rows >= 2}"]
graphs:
  start:
    - every: 1h
    - fetch: https://shop.test/
    - extract: {name: b}
      rows: li
    - write: rows.csv
      from: ${items}
  alarm:
    - finish: troubled
    - notify: ${outcome.summary}
      title: Look
      to: ${env.ALERTS}
"""
SHRINKING = """
until: 90m
pages:
  https://shop.test/: [{text: <li><b>a</b><li><b>b</b>}, {text: <li><b>a</b>}]
expect:
  rows.csv: [{name: a}, {name: b}, {name: a}]
"""
NOTIFIED = "  notify:\n    1h: [{to: '${env.ALERTS}', title: Look, text: {contains: %s}}]\n"


def test_a_notification_is_expected_by_a_part_of_its_text(scraper_test):
    assert scraper_test(ALARM, SHRINKING + NOTIFIED % "[troubled, '`rows` is 1']")[0] == 0
    code, out, _ = scraper_test(ALARM, SHRINKING + NOTIFIED % "is ok")
    assert code == 1 and "`text`: expected {contains: is ok}" in out


def test_an_unexpected_notification_fails_the_test_and_update_writes_it(scraper_test):
    code, out, _ = scraper_test(ALARM, SHRINKING)
    assert code == 1 and "notify:\n    unexpected {" in out
    assert scraper_test(None, None, "--update")[0] == scraper_test()[0] == 0


POSTS = """
env: [TOKEN]
graphs:
  start:
    - fetch: https://chat.test/${env.TOKEN}
      json: {text: Tea, price: 3.5, key: "${env.TOKEN}"}
    - fetch: https://shop.test/search
      form: {q: green tea}
    - log: ${page.text}
"""
SENT = """
pages:
  POST https://shop.test/search: {text: found}
expect:
  POST https://chat.test/***: [{text: Tea, price: %s, key: "***"}]
  POST https://shop.test/search: [{q: green tea}]
  log: [found]
"""


def test_the_body_of_a_request_is_expected_and_needs_no_saved_answer(scraper_test):
    assert scraper_test(POSTS, SENT % 3.5)[0] == 0
    code, out, _ = scraper_test(POSTS, SENT % 4)
    assert code == 1 and "`price`: expected 4, got 3.5" in out


def test_a_request_that_is_expected_and_never_sent_fails_the_test(scraper_test):
    code, out, _ = scraper_test("- log: hi", "expect: {'POST https://chat.test/': [{a: 1}]}")
    assert code == 1 and "missing {a: 1}" in out
