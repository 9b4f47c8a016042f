"""The cases. Most are `cases/NAME.yaml` and `cases/NAME.py`, which write the same `out.*`."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.features import inputs
from benchmarks.measure import Command, peers_python

CASES = Path(__file__).with_name("cases")
INTERFACES = Path(__file__).with_name("interfaces")
PYTHON = sys.executable
SCRAPER: Command = [PYTHON, "-m", "scraper"]


@dataclass(frozen=True)
class Case:
    name: str
    sizes: Sequence[int]
    unit: str
    inputs: Sequence[Callable[[Path, int], None]] = ()
    args: Sequence[str] = ()
    """Of `site`, the URL of the inputs, and `count`, the size. A script gets just their values."""
    needs_peers: bool = False

    def commands(self, site: str, count: int) -> tuple[list[Command], list[Command]]:
        """What Scraper runs, and what does the same by hand."""
        args = {name: site if name == "site" else str(count) for name in self.args}
        run = [*SCRAPER, "run", CASES / f"{self.name}.yaml", *map("=".join, args.items())]
        python = peers_python() if self.needs_peers else PYTHON
        return [run], [[python, CASES / f"{self.name}.py", *args.values()]]


class Resumed(Case):
    """Both stop a little past the middle, and are started again."""

    def commands(self, site: str, count: int) -> tuple[list[Command], list[Command]]:
        ([run], [script]), most = super().commands(site, count), str(count * 3 // 5)
        return [[*run, "--max-requests", most], run], [[*script, most], [*script, most]]


class Driven(Case):
    """The job of `read_csv`, which `interfaces/NAME.py` gives to Scraper."""

    def commands(self, site: str, count: int) -> tuple[list[Command], list[Command]]:
        driver = INTERFACES / f"{self.name}.py"
        return [[PYTHON, driver, CASES / "read_csv.yaml"]], [[PYTHON, CASES / "read_csv.py"]]


class Rendered(Case):
    def commands(self, site: str, count: int) -> tuple[list[Command], list[Command]]:
        ([run], [script]), wrapper = super().commands(site, count), INTERFACES / "with_orphans.py"
        return [[PYTHON, wrapper, *run]], [[PYTHON, wrapper, *script]]


class Notebook(Case):
    def commands(self, site: str, count: int) -> tuple[list[Command], list[Command]]:
        kernel: Command = [PYTHON, INTERFACES / "notebook.py"]
        return [[*kernel, CASES / "notebook.ipy"]], [[*kernel, CASES / "notebook_by_hand.ipy"]]


class Edited(Case):
    def commands(self, site: str, count: int) -> tuple[list[Command], list[Command]]:
        editor: Command = [PYTHON, INTERFACES / "editor.py"]
        by_hand = [*editor, PYTHON, CASES / "language_server.py", str(count)]
        return [[*editor, *SCRAPER, "lsp", str(count)]], [by_hand]


_ALL = [
    Case("start_up", [1], "rows"),
    Case("read_csv", [100, 600_000], "rows", [inputs.sales_csv]),
    Case("read_quoted_csv", [100, 300_000], "rows", [inputs.reviews]),
    Case("read_jsonl", [100, 500_000], "rows", [inputs.sales_jsonl]),
    Case("read_json", [100, 800_000], "rows", [inputs.sales_json]),
    Case("read_xlsx", [100, 30_000], "rows", [inputs.sales_xlsx]),
    Case("read_parquet", [100, 1_000_000], "rows", [inputs.sales_parquet]),
    Case("read_url", [100, 1_000_000], "rows", [inputs.sales_zip], ["site"]),
    Case("read_pdf", [100, 2_000], "rows", [inputs.sales_pdf]),
    Case("read_lines", [100, 3_000_000], "lines", [inputs.access_log]),
    Case("write_csv", [100, 500_000], "rows", args=["count"]),
    Case("write_jsonl", [100, 400_000], "rows", args=["count"]),
    Case("write_json", [100, 600_000], "rows", args=["count"]),
    Case("write_xlsx", [100, 30_000], "rows", args=["count"]),
    Case("write_parquet", [100, 600_000], "rows", args=["count"]),
    Case("write_sqlite", [100, 600_000], "rows", args=["count"]),
    Case("write_unique", [100, 300_000], "rows", args=["count"]),
    Case("write_missing", [100, 300_000], "rows", args=["count"]),
    Case("sql_rows", [100, 300_000], "rows", [inputs.sales_db]),
    Case("sql_lookups", [100, 60_000], "queries", [inputs.sales_csv, inputs.sales_db]),
    Case("functions", [100, 400_000], "rows", args=["count"]),
    Case("expressions", [100, 200_000], "rows", args=["count"]),
    Case("durations", [100, 200_000], "rows", args=["count"]),
    Case("text_functions", [100, 200_000], "rows", args=["count"]),
    Case("diffs", [1, 2_000], "pairs", args=["count"]),
    Case("middleware", [100, 5_000], "requests", [inputs.one_sale], ["site", "count"], True),
    Case("notify", [100, 400_000], "rows", [inputs.sales_csv, inputs.one_sale], ["site"]),
    Case("signing", [100, 5_000], "requests", [inputs.one_sale], ["site", "count"], True),
    Case("regex_functions", [100, 400_000], "lines", [inputs.access_log]),
    Case("decode", [100, 200_000], "records", [inputs.api], ["site"]),
    Case("decode_js", [100, 400_000], "records", [inputs.sales_js], ["site"], True),
    Case("decode_csv", [100, 200_000], "records", [inputs.sales_csv], ["site"]),
    Case("decode_xml", [100, 100_000], "records", [inputs.sales_xml], ["site"]),
    Case("decode_yaml", [100, 30_000], "records", [inputs.sales_yaml], ["site"]),
    Case("schema_org", [100, 100_000], "items", [inputs.products], ["site"]),
    Case("regex_groups", [100, 300_000], "records", [inputs.table], ["site"]),
    Case("large_pages", [1, 500], "pages", [inputs.python_manual], ["site"]),
    Case("xpath", [1, 1_000], "pages", [inputs.postgres_manual], ["site"]),
    Case("rows", [100, 50_000], "rows", [inputs.table], ["site"]),
    Case("table_columns", [100, 200_000], "rows", [inputs.grid], ["site"]),
    Case("to_markdown", [1, 100], "pages", [inputs.python_manual], ["site"]),
    Case("regex_fields", [100, 40_000], "rows", [inputs.table], ["site"]),
    Case("sitemap", [100, 50_000], "URLs", [inputs.sitemap], ["site"]),
    Rendered("steps", [1, 50], "clicks", [inputs.load_more], ["site"]),
    Case("fork", [100, 30_000], "forks", args=["count"]),
    Case("map_join", [100, 5_000], "requests", [inputs.one_sale], ["site", "count"], True),
    Case("sliding_window", [100, 100_000], "events", [inputs.sales_csv]),
    Case("pair", [100, 100_000], "pairs", [inputs.sales_csv, inputs.sales_jsonl]),
    Resumed("resume", [100, 5_000], "requests", [inputs.one_sale], ["site", "count"], True),
    Driven("python_api", [100, 600_000], "rows", [inputs.sales_csv]),
    Driven("daemon", [100, 600_000], "rows", [inputs.sales_csv]),
    Notebook("notebook", [10, 5_000], "events", [inputs.events]),
    Edited("language_server", [1, 100], "edits"),
]
CATALOGUE = {case.name: case for case in _ALL}
