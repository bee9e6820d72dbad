"""All the audits of a corpus as one weighted sample, with one labelling by its reviewers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.items import Flags, Indices
from noiseperf.corpus.label_sets import ordered
from noiseperf.corpus.labels import Labels
from noiseperf.corpus.marks import Marks, marks_of, with_marks
from noiseperf.errors import InputError
from noiseperf.formats.source_file import announce, listing, so_many
from noiseperf.options import DEFAULTS, Options
from noiseperf.quality.audit import team
from noiseperf.quality.audit.files import (
    Answer,
    AuditFile,
    Audits,
    Round,
    audit_files,
    decisions_of,
    file_round,
    open_audits,
    served_round,
)
from noiseperf.quality.audit.matching import in_frame, relabelled
from noiseperf.sampling.draw import Sample
from noiseperf.sampling.rounds import Draw, combined
from noiseperf.store.decisions import DATABASE, INDEX
from noiseperf.store.plans import Earlier, plan_path

Reviewed = int | Sequence[int] | None  # how far the reviewer got: in the last audit, or in each

# An audit is at odds with the other evidence if it corrects nothing although that many of its items
# are suspects, or if it corrects far fewer of them than even a poor judge of labels would find.
FEWEST_SUSPECTS, LEAST_PRECISION, BY_CHANCE = 3, 0.2, 0.005


@dataclass(frozen=True, eq=False)
class Reviews:
    """What the reviewers of a corpus have said. Rows are those of `corpus.given`."""

    corpus: Corpus  # over any labels that the reviewers added
    rounds: Sequence[Round]
    options: Options = DEFAULTS
    suspects: Flags | None = None  # the rows that other evidence firmly says are wrong
    # Corrections that the corpus has taken in stand for errors that it still has elsewhere. So
    # `corpus` then has the labels that were drawn in their place, and these are its own.
    own_labels: Labels | None = None

    @cached_property
    def sample(self) -> Sample:
        """The reviewed rows, in order. Their weights stand for the `covered` rows."""
        return combined(self._draws(set(self._merged)), len(self.corpus.given))

    @cached_property
    def true(self) -> Labels:
        """The reviewers' labels of `sample.rows`; or the corpus's, where it was edited later."""
        given, rows = self.corpus.given.select(self.sample.rows), self.sample.rows
        taken = np.flatnonzero(~np.isin(rows, self.overruled))
        return with_marks(given, taken, [self._merged[row] for row in rows[taken].tolist()])

    @cached_property
    def labellings(self) -> dict[str, Labels]:
        """Each reviewer's own labels of the corpus, which are missing for most of it."""
        found, blank = {}, self.corpus.given.blank()
        for name in (each.reviewer for each in self.reviewers):
            own = {row: each[name] for row, each in self._sure.items() if name in each}
            found[name] = with_marks(blank, np.array(list(own), np.int64), list(own.values()))
        return found

    @cached_property
    def reviewers(self) -> list[team.Reviewer]:
        names = dict.fromkeys(x.reviewer for each in self.rounds for x in each.answers)
        sure, items = self._sure, list(self._sure.values())
        numbers = {each.plan.name: number for number, each in enumerate(self.rounds)}
        drawn_in = {row: numbers[x.plan.name] for x in self.rounds for row in x.rows.tolist()}
        fair = {
            row: own
            for row in sure
            if (own := {k: v for k, v in sure[row].items() if self._in_turn(row, k)})
        }
        shown = [self._shown(row) or [] for row in fair]
        rounds = [drawn_in[row] for row in fair]
        doubted = team.doubtful(list(fair.values()), shown, rounds, self.corpus.given)
        return [
            team.Reviewer(
                name,
                sum(name in each for each in items),
                sum(each[name].corrects for each in self._answers.values() if name in each),
                team.agreement(name, items),
                name in doubted,
            )
            for name in names
        ]

    @cached_property
    def disputed(self) -> Indices:
        """The rows whose reviewers are evenly divided."""
        divided = (row for row, each in self._counted.items() if team.is_disputed(each))
        return np.array(sorted(divided), np.int64)

    @cached_property
    def covered(self) -> Flags:
        """The rows that the sample stands for: all but those added or rewritten since."""
        draws = [each for each in self._draws(set(self._merged)) if each.done.any()]
        return np.any([self._no_rows, *(each.among for each in draws)], axis=0)

    @cached_property
    def drawn_from(self) -> Flags:
        """The rows that some round was drawn from, reviewed yet or not."""
        return np.any([self._no_rows, *(self._frames[name] for name in self._in_order)], axis=0)

    @cached_property
    def added(self) -> Flags:
        """The rows that came after the first round was drawn."""
        return ~self._frames[min(self.rounds, key=lambda each: len(each.plan.after)).plan.name]

    @cached_property
    def undrawn(self) -> Flags:
        drawn = np.concatenate([each.rows for each in self.rounds])
        return ~np.isin(np.arange(len(self.corpus.given)), drawn)

    @cached_property
    def edited(self) -> Flags:
        """The unreviewed rows whose labels were changed in the corpus since a round was drawn."""
        found = self._no_rows.copy()
        for plan in {each.plan.name: each.plan for each in self.rounds}.values():
            found |= relabelled(
                plan, self.corpus.given if self.own_labels is None else self.own_labels
            )
        found[list(self._merged)] = False
        return found & (self.corpus.votes is None)  # merged labels change by themselves

    @cached_property
    def overruled(self) -> Indices:
        """The reviewed rows that were given yet other labels in the corpus afterwards."""
        if self.options.prefer_reviews or self.corpus.votes is not None:
            return np.zeros(0, np.int64)
        rows = (x for x in self._merged if self._given[x] not in (self._shown(x), self._merged[x]))
        return np.array(sorted(rows), np.int64)

    @cached_property
    def unsure(self) -> Indices:
        """The rows that were skipped, and that nobody else has labelled."""
        skipped = (
            row
            for row, each in self._answers.items()
            if row not in self._merged and each.keys() - self._left_out
        )
        return np.array(sorted(skipped), np.int64)

    @property
    def presumes(self) -> bool:
        """Whether any item counts as reviewed just because a file left it alone."""
        return any(x.how == "presumed" for each in self.rounds for x in each.answers)

    def checked(self, suspects: Flags) -> "Reviews":
        """The same, held against other evidence: see `unconfirmed`."""
        return replace(self, suspects=suspects)

    @cached_property
    def unconfirmed(self) -> str | None:
        """Why nothing may be concluded from these reviews, if an audit seems not to be done."""
        for each in self.rounds:
            if reason := self._stopped_early(each) or self._at_odds(each):
                whole = len(each.answers) + sum(map(len, each.unread))
                say = (
                    f"give --trust {each.answers[0].reviewer}"
                    if each.plan.reviewer
                    else f"say how far you got, as in --reviewed {whole}"
                )
                return (
                    f"{each.path} may not have been reviewed: {reason}. Nothing is concluded from "
                    f"it until you finish it, or {say}."
                )
        return None

    def widened(self, low: float, high: float, whole: bool = False) -> tuple[float, float]:
        """An interval on 0-100 that also allows for the items whose truth is open.

        Those are the unsure and the overruled ones and, for the `whole` corpus, the uncovered.
        """
        unknown, disputed = self._open_shares
        if whole:
            unknown = 1 - (1 - unknown) * float(self.covered.mean())
        low, high = low * (1 - unknown), high + (100 - high) * unknown
        return max(low - 100 * disputed, 0.0), min(high + 100 * disputed, 100.0)

    @property
    def earlier(self) -> dict[str, Earlier]:
        """What the plan of a next round says of these."""
        parts = defaultdict(list)
        for each in (each for each in self.rounds if len(each.plan.frame)):
            parts[each.plan.name].append(each)
        return {
            name: Earlier(first.path.name, None if rest else first.reviewed, confirmed=True)
            for name, (first, *rest) in parts.items()
        }

    @property
    def inputs(self) -> list[Path]:
        """Every file that holds some of the reviews."""
        paths = [each.path for each in self.rounds]
        beside = [path.with_name(name) for path in paths for name in (INDEX, DATABASE)]
        return [*paths, *map(plan_path, paths), *beside]

    def to_dict(self) -> dict[str, Any]:
        return {
            "reviewers": list(map(asdict, self.reviewers)),
            "disputed": len(self.disputed),
            "unsure": len(self.unsure),
            "unread": sum(len(stretch) for each in self.rounds for stretch in each.unread),
            "reviews_lost": self._lost,
            "edited_since": len(self.overruled) + int(self.edited.sum()),
            "uncovered": int((~self.covered).sum()),
            "unconfirmed": self.unconfirmed,
        }

    def lines(self) -> Iterator[str]:
        """What a command should say of the reviews that it used."""
        noun, nouns = self.corpus.given.items.noun, self.corpus.given.items.nouns
        if self.unconfirmed:
            yield self.unconfirmed
            return
        yield from self._team_lines(noun)
        for each in self.rounds:
            for stretch in each.unread:
                yield (
                    f"Items {stretch.start + 1} to {stretch.stop} of {each.path} were left out, as "
                    "they have no correction and seem unread. If they were read, give --reviewed "
                    f"{len(each.plan)}."
                )
            presumed = [x for x in each.answers if x.how == "presumed"]
            if presumed and not any(x.corrects for x in presumed) and not self._left_out:
                yield f"{each.path} is just as it was drawn, so its labels count as checked."
            if presumed and each.plan.served:
                yield f"{each.path} has many corrections in it, so it counts as finished there."
        if len(self.unsure):
            skipped = so_many(len(self.unsure), noun)
            yield f"The interval allows for the {skipped} skipped as unsure being wrong."
        if self._lost:
            yield (
                f"{so_many(self._lost, 'review')} could not be used, since the {noun} has changed "
                "or is gone."
            )
        yield from self._edit_lines(noun)
        if new := int((~self.covered).sum()):
            yield (
                f"The figures cover the {len(self.covered) - new:,} {nouns} that the reviews were "
                f"drawn from, and not the {new:,} added or rewritten since. A further round covers "
                "those."
            )

    def _team_lines(self, noun: str) -> Iterator[str]:
        shares = any(each.agreement is not None for each in self.reviewers)
        for each in self.reviewers if shares or self._left_out else []:
            line = f"{each.reviewer} reviewed {each.items:,} and corrected {each.corrected:,}"
            if each.agreement is not None:
                line += f"; agreement with the others is {each.agreement:.0f}"
            if each.reviewer in self._left_out:
                line += (
                    ". These answers look unread or random, and are left out unless you give "
                    f"--trust {each.reviewer}"
                )
            yield f"{line}."
        if len(self.disputed):
            yield (
                f"The reviewers are divided on {so_many(len(self.disputed), noun)}, which "
                "`noiseperf audit --disputed` writes out for one more person."
            )

    def _edit_lines(self, noun: str) -> Iterator[str]:
        if self.own_labels is not None:
            yield (
                "The corpus already holds the reviewers' corrections, so its noise is that of the "
                "labels as they were drawn. To measure its present labels, draw a new audit."
            )
        counts = {"reviewed": len(self.overruled), "other": int(self.edited.sum())}
        which = [so_many(count, f"{kind} {noun}") for kind, count in counts.items() if count]
        if which and not self.options.prefer_reviews:
            yield (
                f"The corpus's labels of {' and '.join(which)} were changed after the audit was "
                "drawn, and are kept. To let the reviews overrule them, give --prefer-reviews."
            )

    @cached_property
    def _answers(self) -> dict[int, dict[str, Answer]]:
        """By row and reviewer. Of one person's answers to an item, the last counts."""
        found: dict[int, dict[str, Answer]] = defaultdict(dict)
        for each in self.rounds:
            for answer in each.answers:
                found[int(each.rows[answer.position])][answer.reviewer] = answer
        return dict(found)

    @cached_property
    def _sure(self) -> dict[int, dict[str, Marks]]:
        return {
            row: sure
            for row, each in self._answers.items()
            if (sure := {name: x.marks for name, x in each.items() if x.marks is not None})
        }

    @cached_property
    def _left_out(self) -> set[str]:
        doubted = {each.reviewer for each in self.reviewers if each.doubtful}
        return doubted - set(team.checked_names(self.options.trust))

    @cached_property
    def _counted(self) -> dict[int, dict[str, Marks]]:
        return {
            row: counted
            for row, each in self._sure.items()
            if (counted := {name: x for name, x in each.items() if name not in self._left_out})
        }

    @cached_property
    def _merged(self) -> dict[int, Marks]:
        return {row: team.merged(each, self._shown(row)) for row, each in self._counted.items()}

    def _in_turn(self, row: int, name: str) -> bool:
        """The lead's items and volunteered ones are no sample, so say nothing of a reviewer."""
        return name != team.LEAD and self._answers[row][name].how != "volunteered"

    def _shown(self, row: int) -> Marks | None:
        """The corpus's labels as the row's last reviewer saw them."""
        return list(self._answers[row].values())[-1].given

    @cached_property
    def _given(self) -> dict[int, Marks]:
        rows = np.array(list(self._answers), np.int64)
        return dict(zip(self._answers, marks_of(self.corpus.given.select(rows)), strict=True))

    @property
    def _no_rows(self) -> Flags:
        return np.zeros(len(self.corpus.given), bool)

    @property
    def _lost(self) -> int:
        return sum({(x.plan.name, x.plan.reviewer): x.lost for x in self.rounds}.values())

    @cached_property
    def _frames(self) -> dict[str, Flags]:
        frames: dict[str, Flags] = {}
        for each in self.rounds:
            if each.plan.name not in frames:
                frames[each.plan.name] = in_frame(each.plan, self.corpus.given)
            frames[each.plan.name][each.rows[each.rows >= 0]] = True
        return frames

    def _draws(self, done: set[int]) -> list[Draw]:
        """One for each round, however many files it has."""
        draws: dict[str, Draw] = {}
        for name in self._in_order:
            parts = [each for each in self.rounds if each.plan.name == name]
            weights = {
                row: weight
                for each in parts
                for row, weight in zip(each.rows.tolist(), each.plan.weights, strict=True)
                if row >= 0
            }
            rows, plan = np.array(list(weights), np.int64), parts[0].plan
            # Reviewers' files that are not back yet leave their part to the others.
            scale = plan.size / len({place for each in parts for place in each.plan.ids})
            finished = np.array([row in done for row in weights], bool)
            volunteered = np.array([row in self._volunteered for row in weights], bool)
            in_turn = finished & ~volunteered
            if volunteered.any() and in_turn.any():
                others = np.count_nonzero(~volunteered) / np.count_nonzero(in_turn)
                scale *= finished.mean() * np.where(volunteered, 1, others)
            drawn = Sample(rows, np.array(list(weights.values())) * scale)
            after = [draws[each] for each in plan.after]
            draws[name] = Draw(drawn, finished, after=after, among=self._frames[name])
        return list(draws.values())

    @property
    def _in_order(self) -> list[str]:
        plans = sorted((each.plan for each in self.rounds), key=lambda plan: len(plan.after))
        return list(dict.fromkeys(plan.name for plan in plans if len(plan.frame)))

    @cached_property
    def _volunteered(self) -> set[int]:
        answers = self._answers.items()
        return {row for row, each in answers if all(x.how == "volunteered" for x in each.values())}

    @cached_property
    def _open_shares(self) -> tuple[float, float]:
        """Of the labels: those like the unsure ones, and those that may be either's."""
        given = self.corpus.given
        seen = combined(self._draws({*self._merged, *self.unsure.tolist()}), len(given))
        spans = seen.weights * [max(len(self._given[row]), 1) for row in seen.rows.tolist()]
        unsure, overruled = (
            float(spans[np.isin(seen.rows, rows)].sum() / (spans.sum() or 1))
            for rows in (self.unsure, self.overruled)
        )
        return unsure, overruled + float(self.edited.mean()) * (self.own_labels is not None)

    def _stopped_early(self, part: Round) -> str | None:
        """Half of a round is enough to go by, whichever of its files it comes from."""
        parts = [each for each in self.rounds if each.plan.name == part.plan.name]
        read = {int(each.rows[x.position]) for each in parts for x in each.answers}
        edits = [each.how == "volunteered" for each in part.answers]
        if edits and all(edits) and len(self._volunteered) == len(self._answers):
            return f"nothing was decided on the page, and it corrects only {len(edits)}"
        if part.unread and len(read) < sum(map(len, part.unread)):
            longest = max(part.unread, key=len)
            return f"it has no correction from item {longest.start + 1} to item {longest.stop}"
        return None

    def _at_odds(self, part: Round) -> str | None:
        answers = [x for x in part.answers if x.how == "presumed" and x.marks is not None]
        if self.suspects is None or not answers or answers[0].reviewer in self._left_out:
            return None
        suspected = [each for each in answers if self.suspects[part.rows[each.position]]]
        count, corrected = len(suspected), sum(each.corrects for each in suspected)
        untouched = not any(each.corrects for each in answers)
        if count < FEWEST_SUSPECTS or not (
            untouched or special.bdtr(corrected, count, LEAST_PRECISION) < BY_CHANCE
        ):
            return None
        if untouched:
            return f"it is just as it was drawn, though {count} of its items look wrong"
        return f"it corrects only {corrected} of {count} items that look wrong"

    def _as_drawn(self) -> "Reviews":
        """With the drawn labels in place of corrections that the corpus has taken in.

        A corpus that was labelled afresh agrees with some corrections too, but its reviewed rows
        have then changed no more often than its others.
        """
        shown = {row: self._shown(row) for row in self._merged}
        corrected = {k: v for k, v in shown.items() if v not in (None, self._merged[k])}
        taken = {
            k: v
            for k, v in corrected.items()
            if self._given[k] == self._merged[k] and v is not None
        }
        if not taken or self.corpus.votes is not None:
            return self
        changed = sum(self._given[row] != marks for row, marks in shown.items())
        rate = self.edited.sum() / max(self.covered.sum() - len(shown), 1)
        if len(taken) < len(corrected) and special.bdtrc(changed - 1, len(shown), rate) > 0.05:
            return self
        own = self.corpus.given
        drawn = with_marks(own, np.array(list(taken)), list(taken.values()))
        return replace(self, corpus=self.corpus.with_given(drawn), own_labels=own)


def reviews_of(corpus: Corpus, rounds: Sequence[Round], options: Options = DEFAULTS) -> Reviews:
    marks = [x for each in rounds for a in each.answers for x in (a.marks, a.given) if x]
    if new := {label for each in marks for _, _, label in each} - set(corpus.labels):
        corpus = corpus.over(ordered([*corpus.labels, *new], tagging=corpus.given.first_class > 0))
    return Reviews(corpus, rounds, options)._as_drawn()


def read_reviews(
    audits: Audits,
    corpus: Corpus,
    options: Options = DEFAULTS,
    reviewed: Reviewed = None,
) -> Reviews:
    """Read audit files, folders of them, or a review's folder. No model is needed.

    The corpus should have been read with the `options_for` these audits.
    """
    paths = audit_files(audits)
    opened = open_audits(paths, corpus, options)
    _require_earlier(opened)
    names, trusted = _reviewer_names(opened), team.checked_names(options.trust)
    rounds = []
    for audit, name, count in zip(opened, names, _counts(opened, reviewed), strict=True):
        announce(audit.file)
        if audit.plan.served:
            stored, new = decisions_of(audit)
            rounds.append(served_round(audit, stored + new, count))
        else:
            rounds.append(file_round(audit, opened, name, count, name in trusted))
    reviews = reviews_of(corpus, rounds, options)
    known = [each.reviewer for each in reviews.reviewers]
    if strangers := [name for name in trusted if name not in known]:
        raise InputError(f"--trust names {strangers[0]}, but the reviewers are {listing(known)}")
    if len(reviews.sample.rows) < 2 and not reviews.unconfirmed:
        raise InputError(f"{paths[0]} has fewer than two reviewed items; review more of it")
    return reviews


def _require_earlier(opened: Sequence[AuditFile]) -> None:
    names = {each.plan.name for each in opened}
    for audit in opened:
        if missing := [x.file for name, x in audit.plan.after.items() if name not in names]:
            raise InputError(
                f"{audit.path} was drawn after {missing[0]} and is no fair sample without it; "
                "give both"
            )


def _reviewer_names(opened: Sequence[AuditFile]) -> list[str]:
    """A file that was drawn for nobody in particular goes by its own name."""
    stems = [each.path.name.partition(".")[0] for each in opened]
    return [
        audit.plan.reviewer or (stem if stems.count(stem) == 1 else f"{stem}-{number}")
        for number, (audit, stem) in enumerate(zip(opened, stems, strict=True), 1)
    ]


def _counts(opened: Sequence[AuditFile], reviewed: Reviewed) -> list[int | None]:
    """How far each file was reviewed, where the user says so now or did for a later round."""
    said = [] if reviewed is None else np.atleast_1d(reviewed).tolist()
    if len(said) not in (0, 1, len(opened)):
        raise InputError("give --reviewed once, for the last audit, or once for each audit file")
    sizes = {each.plan.name: len(each.plan) for each in opened}
    earlier = {
        name: x.reviewed
        for each in opened
        for name, x in each.plan.after.items()
        if x.confirmed or (x.reviewed or 0) < sizes[name]
    }
    counts = [earlier.get(each.plan.name) for each in opened[: len(opened) - len(said)]] + said
    for audit, count in zip(opened, counts, strict=True):
        if count is not None and not (isinstance(count, int) and 1 <= count <= len(audit.plan)):
            raise InputError(
                f"reviewed is {count}; give from 1 to all {len(audit.plan)} of {audit.path}"
            )
    return counts
