"""Nothing that an imported file says is dropped in silence."""

import pytest

from scraper import Spec
from scraper.built_ins import built_ins
from scraper.typing.schema import header_schema
from tests.support import codes, run, save

pytestmark = pytest.mark.usefixtures("folder")

PART = "graphs: {get: [fetch: '${url}']}\n"
MAIN = "imports: {part: part.yaml}\ngraphs: {start: [let: {url: '%s'}, call: part.get]}\n"
HTTP = "http: {headers: {X-Shop: tea}}\n"


@pytest.mark.parametrize("own", ["", "http: {delay: 1s}\n", "http: {headers: {X-Other: a}}\n"])
def test_http_settings_that_would_be_lost_are_an_error(own):
    save(HTTP + PART, "part.yaml")
    [error] = Spec.parse(own + MAIN % "http://127.0.0.1/").errors
    assert (error.code, str(error.span)) == ("bad-import", "part.yaml:1:8")
    assert "`headers` would be lost" in error.message


def test_http_settings_that_both_files_have_hold(site):
    site.pages["/"] = "hello"
    save(HTTP + PART, "part.yaml")
    assert run(HTTP + MAIN % site.url).ok
    assert site.requests[-1].headers["X-Shop"] == "tea"


def test_the_import_of_an_import_is_held_to_the_spec_that_is_run():
    save(HTTP + PART, "deep.yaml")
    save("imports: {deep: deep.yaml}\ngraphs: {get: [call: deep.get]}", "part.yaml")
    assert codes(MAIN % "http://127.0.0.1/") == ["bad-import"]


@pytest.mark.parametrize("key", ["args: {most: 5}\n", "name: parts\n"])
def test_args_and_a_name_get_a_warning(key):
    save(key + PART, "part.yaml")
    assert codes(MAIN % "http://127.0.0.1/") == ["ignored-in-import"]
    assert "ignored-in-import" not in codes(key + MAIN % "http://127.0.0.1/")


def test_every_top_level_key_either_holds_in_an_import_or_is_reported():
    holds = {"$schema", "graphs", "env", "types", "streams", "imports", "plugins", "zone"}
    holds |= {"extends", "functions"}
    reported = {"args", "name", *built_ins().sections}
    assert header_schema(built_ins())["properties"].keys() == holds | reported
