"""Tables of what to check first: suspect spans with suggested labels, and whole sentences."""

import numpy as np
import pandas as pd

from noiseperf.corpus.arrays import Indices
from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import OUTSIDE, Labels, SpanLabels
from noiseperf.noise.error_kinds import RIGHT, fates
from noiseperf.noise.spans import KINDS, MISSED, SPURIOUS
from noiseperf.quality.crossfit.issues import LabelIssues

COLUMNS = ["doubt", "kind", "span", "given", "suggested_span", "suggested", "where"]
COLUMNS += ["split", "row", "start", "end", "before", "after"]
CONTEXT = 40  # tokens on either side


def suspect_spans(issues: LabelIssues, corpus: Corpus) -> pd.DataFrame:
    """Wherever the suggested labels differ from the given ones, the most doubtful first.

    `row` counts a split's sentences from 0, and `start` and `end` a sentence's tokens.
    """
    given, suggested = issues.given_spans, issues.suggested_spans
    kinds, partners = fates(given, suggested, SPURIOUS)
    missed = suggested[issues.suggested_fates == MISSED]
    differs, nothing = (kinds != RIGHT) & (kinds != SPURIOUS), np.array([1, 1, 0])
    old = np.vstack([given[differs], given[kinds == SPURIOUS], missed * nothing])
    new = np.vstack([suggested[partners[differs]], given[kinds == SPURIOUS] * nothing, missed])
    named = np.concatenate([kinds[differs], kinds[kinds == SPURIOUS], [MISSED] * len(missed)])
    doubts = issues.chances(new) * (1 - issues.chances(old))
    rows = issues.given.rows_of(old[:, 0])
    records = [
        {"doubt": doubts[i], "kind": KINDS[int(named[i])]}
        | _suspect(issues.given, old[i], new[i], int(rows[i]), corpus)
        for i in np.argsort(-doubts, kind="stable")
    ]
    return pd.DataFrame(records, columns=COLUMNS)


def _suspect(given: Labels, old: Indices, new: Indices, row: int, corpus: Corpus) -> dict:
    name, number = corpus.positions[row]
    fields = {"given": given.labels[old[2]], "suggested": given.labels[new[2]]}
    place = {"split": name, "row": number}
    if not isinstance(given, SpanLabels):
        text = {"span": given.texts[row], "suggested_span": "", "before": "", "after": ""}
        return fields | place | text | {"where": corpus.where(row)}
    first, last = given.offsets[row : row + 2]
    start, end, _ = old
    texts = {
        "span": given.tokens[start:end],
        "suggested_span": [] if fields["suggested"] == OUTSIDE else given.tokens[new[0] : new[1]],
        "before": given.tokens[max(first, start - CONTEXT) : start],
        "after": given.tokens[end : min(last, end + CONTEXT)],
    }
    place |= {
        "where": corpus.where(row, start - first),
        "start": start - first,
        "end": end - first,
    }
    return fields | place | {key: " ".join(tokens) for key, tokens in texts.items()}


def suspect_sentences(issues: LabelIssues, corpus: Corpus) -> pd.DataFrame:
    """Every sentence or text, the likeliest to hold an error first."""
    given = issues.given
    names, rows = zip(*corpus.positions, strict=True)
    places = [corpus.where(row) for row in range(len(given))]
    doubts = -np.expm1(-issues.surprises)
    columns = {"doubt": doubts, "where": places, "split": names, "row": rows, "text": given.texts}
    return pd.DataFrame(columns).iloc[issues.ranking].reset_index(drop=True)
