"""What a command says of the reviews that it used."""

import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from noiseperf.formats.source_file import so_many
from noiseperf.quality.audit.confirming import confirmation

if TYPE_CHECKING:
    from noiseperf.quality.audit.reviews import Reviews


def review_notes(reviews: "Reviews") -> Iterator[str]:
    if reviews.unconfirmed:
        yield reviews.unconfirmed
        return
    noun = reviews.corpus.given.items.noun
    yield from _of_team(reviews, noun)
    yield from _of_files(reviews)
    if skipped := len(reviews.answers.unsure):
        yield f"The interval allows for errors in the {so_many(skipped, noun)} skipped as unsure."
    yield from _of_changes(reviews, noun)


def _of_team(reviews: "Reviews", noun: str) -> Iterator[str]:
    left_out = reviews.answers.left_out
    if left_out or any(each.agreement is not None for each in reviews.reviewers):
        for each in reviews.reviewers:
            line = f"{each.reviewer} reviewed {each.items:,} and corrected {each.corrected:,}"
            if each.agreement is not None:
                line += f"; agreement with the others is {each.agreement:.0f}%"
            if each.reviewer in left_out:
                line += (
                    f". {left_out[each.reviewer]:,} of these answers look unread or random, and "
                    f"are left out unless you give --trust {shlex.quote(each.reviewer)}"
                )
            yield f"{line}."
    if divided := len(reviews.disputed):
        yield (
            f"The reviewers are evenly divided on {so_many(divided, noun)}, which "
            "`noiseperf audit` writes out for one more person if you add --disputed."
        )


def _of_files(reviews: "Reviews") -> Iterator[str]:
    for each in reviews.rounds:
        confirm = confirmation([each], reviews.rounds)
        if not (len(each.plan.frame) or each.answers):
            yield f"{each.path} is just as it was drawn; if it was read, give {confirm}."
        for stretch in each.unread:
            yield (
                f"Items {stretch.start + 1} to {stretch.stop} of {each.path} have no correction "
                f"and seem unread, so they were left out. If they were read, give {confirm}."
            )
        presumed = [x for x in each.answers if x.how == "presumed"]
        if presumed and each.plan.served:
            yield f"{each.path} has many corrections of its own, so it counts as finished."
        elif presumed and presumed[0].reviewer not in reviews.answers.left_out:
            untouched = not any(x.corrects for x in presumed)
            yield from [f"{each.path} is just as it was drawn, and counts as checked."] * untouched


def _of_changes(reviews: "Reviews", noun: str) -> Iterator[str]:
    """Of the corpus, since the reviews were made."""
    if reviews.lost:
        yield (
            f"{so_many(reviews.lost, 'review')} went unused: the {noun} has changed, is gone, or "
            "has no label in the corpus."
        )
    counts = {"reviewed": len(reviews.overruled), "other": int(reviews.edited.sum())}
    if reviews.own_labels is not None:
        yield "The corpus already holds the reviewers' corrections. " + (
            "So they no longer show how noisy the rest is, and firm figures need a new audit."
            if counts["other"]
            else "The noise as given still counts the errors that they mended."
        )
    which = [so_many(count, f"{kind} {noun}") for kind, count in counts.items() if count]
    if which and not reviews.options.prefer_reviews:
        yield (
            f"The corpus's labels of {' and '.join(which)} were changed after the audit was "
            "drawn, and are kept. To let the reviews overrule them, give --prefer-reviews."
        )
    if new := int((~reviews.covered).sum()):
        yield (
            f"The figures cover the {so_many(int(reviews.covered.sum()), noun)} that the reviews "
            f"were drawn from, and not the {new:,} added or rewritten since, or outside an aimed "
            "draw. A further round would cover those."
        )
