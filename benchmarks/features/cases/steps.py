import json
import shutil
import sys

from playwright.sync_api import sync_playwright

with sync_playwright() as playwright, open("out.jsonl", "w") as out:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page()
    page.goto(f"{sys.argv[1]}more.html")
    while page.locator("button").count():
        rows = page.locator("p").count()
        page.click("button")
        page.locator("p").nth(rows).wait_for()
    for name in page.locator("p").all_inner_texts():
        print(json.dumps({"name": name}), file=out)
    browser.close()
