"""Reading, checking and saving a spec through the API, as the dashboard's editor does."""

import httpx
import pytest

from tests.daemon.jobs import put, reaches
from tests.support import spec_text


@pytest.fixture(scope="module")
def api(daemon):
    headers = {"Authorization": f"Bearer {daemon.client.token}"}
    url = f"{daemon.client.url}/api"
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=120) as client:
        yield client


def check(api, text, **args):
    return api.post("/check", json={"name": "draft", "text": spec_text(text), "args": args}).json()


def test_a_draft_gets_its_problems_with_their_places_and_nothing_is_saved(api, daemon):
    text = spec_text("- log: 🙂 é\n- lgo: hi")
    [problem] = check(api, text)["problems"]
    assert text[problem["start"] : problem["end"]] == "lgo"
    assert "did you mean `log`?" in problem["text"]
    assert check(api, "graphs: [")["args"] is None
    assert not (daemon.folder / "draft.yaml").exists()
    assert api.post("/check", json={"name": "../up", "text": text}).status_code == 422


def test_all_args_are_told_at_once(api):
    text = """
    args: {a: {as: url, help: Where to}, b: {as: int}, c: {as: int}, d: 3}
    graphs: {start: [log: "${a} ${b} ${c} ${d}"]}
    """
    a, b, c, d = check(api, text, b="seven", c="7")["args"]
    assert (a["help"], a["is_required"], a["problem"]) == ("Where to", True, "it needs a value")
    assert "takes int" in b["problem"]
    assert (c["problem"], d["problem"], d["default"]) == (None, None, 3)


def test_a_check_runs_no_plugin_and_quotes_no_file_from_outside(api, daemon, tmp_path):
    (daemon.folder / "eager.py").write_text("open('has_run', 'w')")
    (daemon.folder / "parts").mkdir()
    put(daemon.folder, "parts/part.yaml", "plugins: [eager, ../eager.py]\ngraphs: {a: [log: hi]}")
    (tmp_path / "private.yaml").write_text("hush: [")
    (daemon.folder / "parts" / "link.yaml").symlink_to(tmp_path / "private.yaml")
    for header in [
        "plugins: [eager.py]",
        "plugins: [eager]",
        "imports: {part: parts/part.yaml}",
        "extends: parts/part.yaml",
        f"imports: {{part: {tmp_path / 'private.yaml'}}}",
        "imports: {part: parts/link.yaml}",
        "extends: parts/link.yaml",
    ]:
        checked = check(api, f"{header}\ngraphs: {{start: [log: hi]}}")
        assert (checked["is_partial"], checked["problems"]) == (True, []), header
    assert not (daemon.folder / "has_run").exists()


def test_saving_overwrites_no_edit_that_was_made_meanwhile(api, daemon):
    def save(name, word, based_on):
        change = {"text": spec_text(f"- log: {word}"), "based_on": based_on}
        return api.put(f"/jobs/{name}", json=change).status_code

    assert save("both", "first", "") == 200
    assert save("both", "again", "") == 409
    reaches(daemon, "both", "finished")
    read = api.get("/jobs/both/spec").json()
    assert read["text"] == spec_text("- log: first")
    put(daemon.folder, "both.yaml", "- log: theirs")
    assert save("both", "mine", read["digest"]) == 409
    assert "theirs" in (daemon.folder / "both.yaml").read_text()
    assert save("both", "mine", api.get("/jobs/both/spec").json()["digest"]) == 200
    assert "mine" in (daemon.folder / "both.yaml").read_text()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_spec_saved_on_windows_is_read_as_text(api, daemon, encoding):
    text = "graphs:\r\n  start: [lgo: é]\r\n"
    (daemon.folder / f"{encoding}.yaml").write_bytes(text.encode(encoding))
    reaches(daemon, encoding, "rejected")
    assert api.get(f"/jobs/{encoding}/spec").json()["text"] == text


def test_editing_stays_inside_the_folder(api, daemon, tmp_path):
    put(tmp_path, "outside.yaml", "- log: hush")
    (daemon.folder / "linked.yaml").symlink_to(tmp_path / "outside.yaml")
    reaches(daemon, "linked", "finished")
    answer = api.get("/jobs/linked/spec")
    assert answer.status_code == 409 and "hush" not in answer.text
    for name in ("linked", "..%2Fup", "%2E%2E", ".hidden", "a%00"):
        api.put(f"/jobs/{name}", json={"text": spec_text("- log: changed")})
    assert "hush" in (tmp_path / "outside.yaml").read_text()
    assert not [*daemon.folder.parent.glob("*.yaml"), *daemon.folder.glob(".*.yaml")]
