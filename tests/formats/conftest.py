import tempfile

import pytest

from tests.postgres import database, pooled, postgres  # noqa: F401


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # A killed build of a workbook leaves temporary files.
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.getbasetemp()))
