"""Getting work done in the dashboard alone: creating, mending and running jobs, and their data."""

import csv
import json
import re
import time
from pathlib import Path

from benchmarks.daemon_soak import Daemon
from tests.daemon.jobs import listener, put, reaches
from tests.daemon.pages import button, hurry, section
from tests.postgres import PASSWORD
from tests.support import spec_text, until

SHOP = """\
args:
  shop: {as: url, help: The listing}
graphs:
  start:
    - fetch: ${shop}
    - follow: a
      to: product
  product:
    - fetch: ${url}
    - extract: {name: h1, price: {css: .price, as: float}}
    - write: products.csv
      append: true
"""


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("button", name=f"Download: {name}", exact=True).click()
    return download.value.suggested_filename, Path(download.value.path()).read_text()


def answer(page, label):
    button(page.get_by_role("dialog"), label).click()


def test_from_an_empty_folder_to_downloaded_data(blank, tmp_path, site, expect):
    page = blank
    site.pages = {f"/{n}": f"<h1>Mug {n}</h1><p class=price>{n}.50" for n in range(1, 5)}
    site.pages["/4"] = "<h1>Mug 4</h1><p class=sale>2.25"
    site.pages["/"] = "".join(f"<a href={n}>.</a>" for n in range(1, 5))
    with Daemon(tmp_path) as daemon:
        page.goto(daemon.link)
        expect(page.locator(".welcome")).to_contain_text(str(tmp_path))
        expect(page.locator(".welcome pre")).to_contain_text("graphs:")
        page.get_by_role("link", name="Begin with this example").click()
        spec, problems = page.get_by_label("Spec"), section(page, "Problems")
        expect(page.get_by_label("url")).to_have_attribute("aria-invalid", "true")

        page.get_by_label("Find a node or a function").fill("follow")
        section(page, "Reference").locator("summary").first.click()
        expect(page.locator(".help[open] pre")).to_contain_text("depth")
        page.get_by_label("Name").fill("shop")
        spec.fill(SHOP.replace("extract", "extrct"))
        problems.get_by_role("button", name="did you mean `extract`?").click()
        expect(page.locator(".editor mark")).to_have_text("extrct")
        page.keyboard.type("extract")  # The click has selected the mistake.
        expect(spec).to_have_value(SHOP)
        button(page, "Create and start").click()
        expect(page.get_by_role("alert")).to_contain_text("give it under Args")
        page.get_by_label("shop", exact=True).fill(f"{site.url}/")
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(problems).to_contain_text("None found.")
        button(page, "Create and start").click()

        expect(page).to_have_title("shop · finished · Scraper")
        expect(section(page, "Args").get_by_label("shop")).to_have_value(f"{site.url}/")
        section(page, "Failures").locator("summary").click()
        expect(section(page, "Failures").get_by_role("link")).to_have_text(f"{site.url}/4")

        page.get_by_role("link", name="Edit").click()
        expect(spec).to_have_value(SHOP)
        spec.fill(SHOP.replace(".price", '".price, .sale"'))
        button(page, "Save").click()
        button(page, "Retry with the edit").click()
        expect(section(page, "History").locator(".outcome")).to_have_text(["ok", "troubled"])
        expect(page.locator(".notice")).to_have_count(0)
        expect(section(page, "Data").locator("tbody tr")).to_have_count(4)
        name, text = downloaded(page, "products.csv")
        rows = sorted((row["name"], row["price"]) for row in csv.DictReader(text.splitlines()))
        assert name == "products.csv"
        assert rows == [("Mug 1", "1.5"), ("Mug 2", "2.5"), ("Mug 3", "3.5"), ("Mug 4", "2.25")]
        assert sorted(site.paths) == ["/", "/1", "/2", "/3", "/4", "/4"]

        button(page, "Run again").click()
        expect(page.get_by_role("dialog")).to_contain_text(re.compile("products.csv .* twice"))
        page.keyboard.press("Enter")  # on Cancel
        expect(button(page, "Run again")).to_be_enabled()
        assert len(daemon.client.get("shop", "history")) == 2


def test_a_file_that_is_held_back_is_compared_and_accepted(page, daemon, show, site, expect):
    site.pages["/"] = "".join(f"<p>{n}" for n in range(60))
    text = f"""
    - fetch: {site.url}/
    - extract: {{texts: {{css: p, all: true}}}}
    - each: ${{item.texts}}
    - if: ${{item == 'bad'}}
      then: [fail: unsold]
    - write: NAME.txt
    """
    show("held", text)
    data = section(page, "Data")
    expect(data).to_contain_text("Rows 1 to 50")
    button(data, "Next").click()
    expect(data.locator("td")).to_have_text([str(n) for n in range(50, 60)])

    site.pages["/"] = "<p>only" + "<p>bad" * 30
    button(page, "Run again").click()
    expect(page.get_by_role("dialog")).to_contain_text(
        re.compile(r"held.txt \(\d+ B\) is replaced")
    )
    answer(page, "Run again")
    expect(data.locator(".tag")).to_have_text("held back")
    assert downloaded(page, "held.txt")[1].count("\n") == 60
    assert downloaded(page, "held.txt, held back")[1] == "only\n"

    failures = section(page, "Failures")
    failures.locator("summary").click()
    expect(failures.locator("li")).to_have_count(25)
    button(failures, "Next").click()
    expect(failures.locator("li")).to_have_count(5)

    button(page, "Accept this run").click()
    expect(page.get_by_role("dialog")).to_contain_text("is replaced by this run's 1 row")
    answer(page, "Accept")
    expect(data.locator(".tag")).to_have_count(0)
    expect(data.locator("td")).to_have_text(["only"])
    expect(button(page, "Accept this run")).to_have_count(0)
    assert (daemon.folder / "held.txt").read_text() == "only\n"


def test_a_proposal_is_shown_and_mends_the_job(page, daemon, show, site, expect):
    site.pages["/"] = "<h1 class=name>Kettle</h1><p>It boils water."
    text = f"""
    - fetch: {site.url}/
    - extract: {{name: .name}}  # as printed
    - write: NAME.csv
    """
    show("moved", text)
    data = section(page, "Data")
    expect(data.locator("td")).to_have_text(["Kettle"])
    site.pages["/"] = "<div><h1>&lt;b>Mug</h1></div><p>It holds tea."
    asked = []
    page.on("request", lambda request: asked.append(request.url.rpartition("/")[2]))
    button(page, "Run again").click()
    answer(page, "Run again")
    offer = page.locator(".notice.offer")
    expect(offer).to_contain_text("'<b>Mug'")
    expect(offer).to_contain_text(re.compile(r"moved.csv \(\d+ B\) is replaced"))
    with page.expect_response("**/api/jobs"):
        pass  # The next poll draws the page again.
    button(page, "Mend and run").click()
    expect(data.locator("td")).to_have_text(["<b>Mug"])
    expect(offer).to_have_count(0)
    assert asked.count("mend") == 1
    assert "{name: h1}  # as printed" in (daemon.folder / "moved.yaml").read_text()


def test_a_table_in_postgresql_is_shown_and_its_run_accepted(page, show, database, expect):
    text = f"""
    graphs:
      start:
        - {{write: "{database}", table: books, from: {{title: Emma}}}}
        - fail: a dead link
      upload: [finish: ok, log: sent]
    """
    show("far", text)
    expect(section(page, "Graph")).to_be_visible()
    button(page, "Accept this run").click()
    expect(page.get_by_role("dialog")).to_contain_text("The finish graphs run")
    answer(page, "Accept")
    expect(page.locator(".notice.error")).to_have_count(0)
    expect(page.locator("a[aria-current=page] small")).to_have_text("finished")
    expect(button(page, "Retry failed flows")).to_be_enabled()
    expect(section(page, "Data").locator("td")).to_have_text(["Emma"])
    name = section(page, "Data").locator("button.name").inner_text()
    assert downloaded(page, name) == ("books.csv", "title\nEmma\n")
    assert PASSWORD not in page.content()


def test_args_are_given_on_the_page_and_changing_them_asks_first(page, daemon, expect):
    text = """
    args: {word: {as: str}, times: {as: int}}
    graphs: {start: [every: 1h, {write: said.txt, from: "${word} ${times}"}]}
    """
    put(daemon.folder, "asking.yaml", text)
    reaches(daemon, "asking", "rejected")
    page.goto(f"{daemon.client.url}/#/jobs/asking")
    expect(section(page, "Args").locator("[aria-invalid=true]")).to_have_count(2)
    page.get_by_label("word").fill("hi")
    page.get_by_label("times").fill("2")
    button(page, "Save args").click()
    expect(section(page, "Data").locator("td")).to_have_text(["hi 2"])
    expect(page.locator(".standing")).to_contain_text(re.compile(r"Next due.*in \d+ min"))

    page.get_by_label("times").fill("3")
    button(page, "Save args").click()
    expect(page.get_by_role("alert")).to_contain_text("begin again with “Start afresh”")
    expect(section(page, "Args")).to_contain_text("In force: 2")
    button(page, "Save and start afresh").click()
    expect(page.get_by_role("dialog")).to_contain_text("The unfinished run is given up")
    answer(page, "Start afresh")
    expect(section(page, "Data").locator("td")).to_have_text(["hi 3"])
    expect(section(page, "Latest rows").locator("td")).to_have_text(["hi 3"])
    expect(page.get_by_role("alert")).to_have_count(0)
    daemon.client.remove("asking")


def test_an_edit_made_meanwhile_is_overwritten_only_on_request(page, daemon, show, expect):
    show("shared file", "- log: first")
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Spec").fill(spec_text("- log: mine"))
    put(daemon.folder, "shared file.yaml", "- log: theirs")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("has been changed")
    assert "theirs" in (daemon.folder / "shared file.yaml").read_text()
    button(page, "Overwrite it").click()
    answer(page, "Overwrite")
    expect(page).to_have_title("shared file · finished · Scraper")
    assert "mine" in (daemon.folder / "shared file.yaml").read_text()


def test_the_second_half_of_a_double_click_on_stop_starts_nothing(page, daemon, show, expect):
    show("twice", listener("twice"))
    button(page, "Stop").click()
    start = button(page, "Start")
    expect(start).to_be_enabled()
    posted = []
    page.on("request", lambda request: request.method == "POST" and posted.append(request.url))
    start.hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    start.click()
    until(lambda: daemon.client.job("twice")["pid"])
    expect(button(page, "Stop")).to_be_enabled()
    assert len(posted) == 1


def test_a_refusal_wraps_and_goes_with_its_cause(page, daemon, show, expect):
    page.set_viewport_size({"width": 400, "height": 700})
    show("refusing", listener("refusing"))
    put(daemon.folder, "refusing.yaml", f"- log: ${{{'long_' * 20}}}")
    button(page, "Start afresh").click()
    answer(page, "Start afresh")
    reason = page.get_by_role("alert").locator("pre")
    expect(reason).to_contain_text("long_long")
    assert reason.evaluate("pre => pre.scrollWidth <= pre.clientWidth")
    put(daemon.folder, "refusing.yaml", listener("refusing") + "# mended\n")
    expect(page.locator(".notice")).to_have_count(0)


def test_troubled_and_overdue_jobs_stand_out_among_hundreds(page, daemon, show, expect):
    show("model", "- log: hi")
    model = reaches(daemon, "model", "finished")
    # Hundreds of real jobs would take minutes to start, so the list is made from this one.
    jobs = [model | {"name": f"job {n:03}"} for n in range(400)]
    jobs[250] |= {"troubles": ["3 flows failed"]}
    jobs[399] |= {"is_overdue": True, "next_due": time.time() - 7200}
    page.route("**/api/jobs", lambda route: route.fulfill(body=json.dumps(jobs)))
    page.get_by_role("link", name="Scraper").click()
    hurry(page)
    rows = page.locator(".jobs tbody tr")
    expect(rows).to_have_count(400)
    expect(rows.nth(0)).to_contain_text(re.compile("job 250.*troubled.*3 flows failed"))
    expect(rows.nth(1)).to_contain_text(re.compile("job 399.*overdue.*2 h ago"))
    page.locator(".choice button", has_text="1 overdue").click()
    expect(rows.locator("a")).to_have_text(["job 399"])
    button(page, "400 in all").click()
    page.get_by_label("Find a job").fill("12")
    expect(rows).to_have_count(14)
    page.unroute_all(behavior="ignoreErrors")
