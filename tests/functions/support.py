"""Evaluating one expression as a spec does."""

import json

from scraper import Spec
from tests.support import read_jsonl


def spec_of(expression, **top):
    write = {"write": "out.jsonl", "from": {"value": f"${{{expression}}}"}}
    return Spec.parse(json.dumps({**top, "graphs": {"start": [write]}}))


def value_of(expression, **top):
    spec_of(expression, **top).run()
    (row,) = read_jsonl("out.jsonl")
    return row["value"]


def failure_of(expression, **top):
    (failure,) = spec_of(expression, **top).run().failures
    return failure


def mistake_in(expression, **top):
    (found,) = spec_of(expression, **top).diagnostics
    return found
