"""The cells of Jupyter, in a real kernel."""

import nbformat
import pytest
from nbclient import NotebookClient

from tests.support import ROOT

EXAMPLE = ROOT / "specs" / "events" / "windows.ipynb"
MORE = {
    "wrong": "%%output\n20000: [{room: hall, mean: 19}]",
    "bad input": "%%input\n0: [{room: hall}]",
    "after bad input": "%%output",
    "bad spec": "%%spec\ngraphs:\n  start:\n    - log: ${nothing}",
    "spec": "%%spec\nargs: {n: 1}\ngraphs:\n  start: [every: 1h, log: '${n}']",
    "input": "%%input\nargs: {n: 7}\nuntil: 2h",
    "line": "%output ticks",
    "asyncio": "import asyncio\nawait asyncio.sleep(0.01)\nprint(ticks['value'].to_dict())",
    "crawl": (
        "%%spec\ngraphs:\n  start: [fetch: 'http://127.0.0.1/', {follow: .product, to: product}]\n"
        "  product: [{write: out.csv, from: {n: 1}}]"
    ),
    "captcha": "%%input\npages: {'http://127.0.0.1/': {text: Are you a robot}}",
    "troubled": "%%output",
}


@pytest.fixture(scope="module")
def executed(tmp_path_factory):
    """The outputs of the example's cells as a list, and those of `MORE` by name."""
    notebook, folder = nbformat.read(EXAMPLE, 4), tmp_path_factory.mktemp("notebook")
    assert not any(cell.get("outputs") for cell in notebook.cells)
    notebook.cells += map(nbformat.v4.new_code_cell, MORE.values())
    NotebookClient(notebook, allow_errors=True, resources={"metadata": {"path": folder}}).execute()
    assert list(folder.iterdir()) == []
    outputs = [cell.outputs for cell in notebook.cells if cell.cell_type == "code"]
    return outputs[: -len(MORE)], dict(zip(MORE, outputs[-len(MORE) :], strict=True))


def test_the_example(executed):
    loading, spec, given, (name, table, plot), maxima, tested = executed[0]
    assert loading == spec == given == []
    assert name.text == "means.csv\n"
    assert "<td>22.5</td>" in table.data["text/html"]
    assert "image/png" in plot.data
    assert maxima[0].data["text/plain"].split()[1:5] == ["hall", "25.0", "lab", "22.0"]
    assert tested[-1].text == "As expected.\n"


@pytest.mark.parametrize(
    ("cell", "line"),
    [
        ("wrong", "  at 20000 ms: `mean`: expected 19, got 18.0"),
        ("bad input", "input:2:5: error[bad-value]: this does not fit `readings`"),
        ("after bad input", "The last %%input cell has mistakes"),
        ("bad spec", "spec:4:14: error[unknown-key]"),
    ],
)
def test_mistakes_fail_their_cell_without_a_traceback(executed, cell, line):
    assert any(each.startswith(line) for each in executed[1][cell][-1].traceback[:2])


def test_the_loop_of_the_kernel_works_after_a_run(executed):
    assert executed[1]["asyncio"][0].text == "{0: '7', 3600000: '7', 7200000: '7'}\n"


def test_a_troubled_run_says_why(executed):
    [warning] = [each.text for each in executed[1]["troubled"] if each.name == "stderr"]
    assert warning.startswith("Troubled: ") and "`follow: .product` found no link" in warning
