import pytest

from scraper.daemon.scanner import Scanner
from scraper.daemon.state_dir import StateDir

STEPS = "  start:\n    - fetch: https://shop.example/\n"
SLIPS = {
    "singular.yaml": f"graph:\n{STEPS}",
    "capital.yaml": f"Graphs:\n{STEPS}",
    "swapped.yaml": f"grahps:\n{STEPS}",
    "no-colon.yaml": f"graphs\n{STEPS}",
    "no-heading.yaml": STEPS,
    "not-indented.yaml": "graphs:\nstart:\n  - fetch: https://shop.example/\n",
    "no-start.yaml": "graphs:\n  - fetch: https://shop.example/\n",
    "empty.yaml": "graphs:\n",
    "only-nodes.yaml": "- fetch: https://shop.example/\n- write: rows.csv\n",
    "singular.json": '{"graph": {"start": [{"log": "hello"}]}}',
    "list.json": '{"graphs": [\n {"log": "hello"}]}',
}
OTHERS = {
    "data.json": '{"graphs": [1, 2]}',
    "lines.json": '[{"log": "a", "read": true}, {"log": "b", "write": 1}]',
    "settings.yaml": "start: 3\nsteps:\n  - name: build\n",
    "shop.test.yaml": "spec: shop.yaml\nexpect:\n  - respond: 1\n  - publish: 2\n",
    "half.test.yaml": "spec: shop.yaml\nexpect: [\n  - respond: 1\n  - publish: 2\n",
}


def jobs_among(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    scanner = Scanner(StateDir(folder), pytest.fail)
    scanner.scan()
    return set(scanner.scan())


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_what_is_meant_as_a_spec_is_a_job_and_data_is_not(folder, saved):
    files = {name: saved(text) for name, text in (SLIPS | OTHERS).items()}
    assert jobs_among(folder, files) == SLIPS.keys()


def test_a_broken_import_is_no_job_of_its_own(folder):
    files = {"main.yaml": f"imports: {{a: a.yaml}}\ngraphs:\n{STEPS}", "a.yaml": "graphs: ["}
    assert jobs_among(folder, files) == {"main.yaml"}
