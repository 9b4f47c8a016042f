"""Judge many generated specs: `python -m tests.semantics.campaign COUNT [SEED]`."""

import gc
import sys
from collections import Counter

from hypothesis import HealthCheck, Phase, given, seed, settings

from tests.semantics.generator import specs
from tests.semantics.oracle import verdict


def judged(text):
    """Half of the runs are stopped and resumed, up to three times, while their flows wait."""
    return verdict(text, stops=[0.0015, 0.0025, 0.006] * (len(text) % 2))


def for_specs(count, seed_number, judge):
    @seed(seed_number)
    @settings(
        max_examples=count,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=HealthCheck,
    )
    @given(specs())
    def each(text):
        judge(text)

    each()


def main(count, seed_number=0):
    gc.set_threshold(50_000, 10, 100)
    tally = Counter()

    def judge(text):
        try:
            tally[judged(text)] += 1
        except Exception as error:
            tally["WRONG"] += 1
            print(f"{error!r:.600}\n{text}\n", flush=True)
        if tally.total() % 1000 == 0 or tally.total() == count:
            print(tally.total(), dict(tally), flush=True)

    for_specs(count, seed_number, judge)
    return bool(tally["WRONG"])


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
