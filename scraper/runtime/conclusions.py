"""Ending a run or a round: publishing its outputs, judging it, and running the `finish` graphs.

The flows of those graphs are ordinary ones, in a small round inside the one that has ended. They
are stored in the same checkpoint as the note that they have begun, so a kill can neither lose them
nor start them twice.
"""

from __future__ import annotations

from functools import partial
from typing import get_args

from scraper.outputs.outputs import Outputs
from scraper.runtime.context import Lineage
from scraper.runtime.core.engine import Engine
from scraper.runtime.core.flow import Flow
from scraper.runtime.durability.journal import Journal
from scraper.runtime.facts import Destination
from scraper.runtime.outcomes import Outcome, describe
from scraper.runtime.report import FailureRecord, group_failures
from scraper.runtime.resume import Conclusion, RunRecord
from scraper.runtime.verdicts import Verdicts
from scraper.store.interface import Store
from scraper.typing.finish_forms import Finish, When
from scraper.typing.places import Place
from scraper.values.clock import now

# A daemon resumes a run that has stopped, again and again while its host is away.
QUIET_SECONDS = 6 * 3600


class Conclusions:
    """Each `end_…` method says whether it has started flows. If so, call it again when they end."""

    def __init__(
        self,
        engine: Engine,
        store: Store,
        journal: Journal,
        outputs: Outputs,
        verdicts: Verdicts,
        record: RunRecord,
    ) -> None:
        self._run, self._rounds, self._finishes = engine, engine.rounds, engine.program.finishes
        self._store, self._journal, self._outputs = store, journal, outputs
        self._verdicts, self._record, self._begun = verdicts, record, record.conclusions
        late = (place for first in self._finishes for place in first.downstream())
        self._writes = any(place.facts_of(Destination) for place in late)

    @property
    def failed(self) -> int:
        """How many flows of `finish` graphs have failed."""
        return sum(self._rounds.failed[each["round"]] for each in self._begun.values())

    async def end_run(self) -> bool:
        await self._journal.checkpoint(then=self._outputs.publish)
        return await self._end(0, None)

    async def end_round(self, round: int, first: Place) -> bool:
        """`first` is where the round's flows begin."""
        is_read = self._finishes or self._verdicts.requirements
        # A trial stores only what carrying its failed flows forward, or an `outcome`, needs.
        if self._run.config.is_trial and not (self._rounds.failed or is_read):
            return False
        # A slow build of a file may be put off, unless a `finish` graph is about to use the file.
        publish = self._outputs.publish if self._finishes else self._outputs.publish_round
        await self._journal.checkpoint(then=publish)
        await self._journal.checkpoint()
        if await self._end(round, first):
            return True
        conclusion = self._begun.get(str(round))
        troubles = conclusion["outcome"]["troubles"] if conclusion else self._record.troubles
        self._run.observer.round_ended(round, self._failed_within(round), troubles)
        return False

    def _failed_within(self, round: int) -> int:
        return sum(self._rounds.failed_within(round).values())

    async def end_early(self, troubles: list[str]) -> bool:
        """For a run that cannot go on for now. Its outputs are not whole."""
        if not self._finishes:
            return False
        await self._journal.checkpoint()
        if "0" not in self._begun:
            if 0 <= now().timestamp() - self._record.alerted_at < QUIET_SECONDS:
                return False
            outcome = self._verdicts.so_far(self._rounds.failed.total(), troubles)
            self._begin(0, outcome, [])
        conclusion = self._begun["0"]
        is_running = self._start_next(conclusion, troubles)
        if not (is_running or self.failed):
            self._record.alerted_at = now().timestamp()
        return is_running

    async def _end(self, round: int, first: Place | None) -> bool:
        conclusion = self._begun.get(str(round))
        if not conclusion or not conclusion["outcome"]["finished"]:
            conclusion = await self._judge(round, first)
        elif self._writes and not self._stages_left(conclusion):
            await self._journal.checkpoint(then=partial(self._publish_own, conclusion["kept"]))
            await self._journal.checkpoint()
        return bool(conclusion and self._start_next(conclusion, []))

    def _publish_own(self, kept: list[str]) -> None:
        """The files that `finish` graphs write have had no verdict, and need none."""
        files = [file for file in self._outputs.waiting() if file.name not in kept]
        self._outputs.replace_earlier(files, is_troubled=False)
        self._outputs.upload(but=kept)

    async def _judge(self, round: int, first: Place | None) -> Conclusion | None:
        verdicts = self._verdicts
        if first:
            verdict = verdicts.end_round(round, first, self._failed_within(round))
        else:
            verdict = verdicts.end_run(self._rounds.failed.total())
        if verdict.replace_files:
            await self._journal.checkpoint()
            await self._journal.checkpoint(then=verdict.replace_files)
            await self._journal.checkpoint()
        for note in verdict.notes:
            self._run.log(note)
        held_back = [file.name for file in verdict.files if file.is_waiting]
        if first and not self._run.config.is_trial:
            for trouble in verdict.outcome["troubles"]:
                self._run.log(f"This round is troubled: {trouble}")
            for path in held_back:
                self._run.log(
                    f"{path} still has the rows of an earlier run, until a round goes well"
                )
        if not self._finishes:
            return None
        kept = {*held_back, *verdict.kept} - verdicts.written_in_finish
        conclusion = self._begin(round, verdict.outcome | {"held_back": held_back}, sorted(kept))
        if not self._stages_left(conclusion):
            await self._end(round, first)
        return conclusion

    def _begin(self, round: int, outcome: Outcome, kept: list[str]) -> Conclusion:
        own = self._rounds.new_event(round)
        pages = self._run.all_counts()["pages"]
        conclusion = Conclusion(outcome=outcome, round=own, begun=[], pages_before=pages, kept=kept)
        self._begun[str(round)] = conclusion
        return conclusion

    def _stages_left(self, conclusion: Conclusion) -> list[When]:
        is_ok = conclusion["outcome"]["ok"] and not self._rounds.failed[conclusion["round"]]
        stages: tuple[When, ...] = get_args(When)
        done = max(map(stages.index, conclusion["begun"]), default=-1)
        fitting = ("any", "ok" if is_ok else "troubled")
        return [when for when in stages[done + 1 :] if when in fitting and self._graphs(when)]

    def _graphs(self, when: When) -> list[Place]:
        return [each for each in self._finishes if each.node.config_as(Finish).finish == when]

    def _start_next(self, conclusion: Conclusion, troubles: list[str]) -> bool:
        run, round, outcome = self._run, conclusion["round"], conclusion["outcome"]
        if troubles and outcome["finished"]:  # A `finish` graph itself waits for a host.
            outcome["ok"], outcome["troubles"] = False, troubles
        if not (stages := self._stages_left(conclusion)):
            return False
        conclusion["begun"].append(stages[0])
        failed = self._rounds.failed[round]
        outcome = outcome | {
            "ok": outcome["ok"] and not failed,
            "failed": outcome["failed"] + failed,
        }
        failures = map(FailureRecord.from_json, self._store.failures() if not outcome["ok"] else ())
        outcome["summary"] = describe(run.program.name, outcome, group_failures(failures))
        run.is_cut_short = not outcome["finished"]
        for first in self._graphs(stages[0]):
            values = {**run.args, "outcome": run.masked(outcome)}
            self._rounds.launch(Flow(run, run.ops[first], values, Lineage(round)))
        return True

    def forget(self, round: int) -> None:
        self._begun.pop(str(round), None)

    def reopen(self, is_retry: bool) -> list[int]:
        """Forget the endings that a resumed run will come to anew, and give their rounds.

        Their flows are dropped: they would tell an outdated outcome, or use a growing file.
        """
        rounds = []
        for key, conclusion in list(self._begun.items()):
            outcome = conclusion["outcome"]
            if not outcome["finished"] or (is_retry and (outcome["failed"] or not outcome["ok"])):
                rounds.append(self._begun.pop(key)["round"])
                pages = self._run.counts["pages"] - conclusion["pages_before"]
                self._verdicts.leave_out(int(key), pages)
        return rounds

    def accept(self) -> list[int]:
        """Have each troubled ending run its graphs again, as an ok one. Gives their old rounds."""
        rounds = []
        for key, conclusion in list(self._begun.items()):
            if (outcome := conclusion["outcome"])["finished"] and not outcome["ok"]:
                rounds.append(conclusion["round"])
                outcome |= {"ok": True, "troubles": [], "held_back": []}
                own = self._rounds.new_event(int(key))
                conclusion.update({"round": own, "begun": [], "kept": []})
                self._record.is_finished = False
        self._record.last_id = self._run.ids.last
        return rounds
