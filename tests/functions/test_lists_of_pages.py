"""Lists of pages, such as `page.captured`, are counted and rearranged like any other."""

import pytest

from tests.support import codes, read_jsonl, run


def test_functions_that_only_move_items_take_pages(site, folder):
    site.pages |= {"/a": "A", "/b": "B"}
    run(f"""
        - {{fetch: "{site.url}/a", put: a}}
        - {{fetch: "{site.url}/b", put: b}}
        - let: {{both: "${{flatten([[a], [b]])}}"}}
        - write: out.jsonl
          from:
            count: ${{len(both)}}
            ends: ${{[first(both)?.text, last(both)?.text]}}
            turned: ${{[p.text for p in flatten([reverse(both), sort_by(both, [2, 1])])]}}
    """)
    assert read_jsonl("out.jsonl") == [{"count": 2, "ends": ["A", "B"], "turned": [*"BABA"]}]


@pytest.mark.parametrize("call", ["to_json([page])", "len(unique([page]))", "len([env.KEY])"])
def test_others_take_no_page_and_these_no_secret(call):
    spec = f"""
        env: [KEY]
        graphs: {{start: [fetch: "http://shop.test/", log: "${{{call}}}"]}}
    """
    assert codes(spec) in (["type-mismatch"], ["secret-leak"])
