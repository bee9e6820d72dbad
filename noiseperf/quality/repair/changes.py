"""The table of a repair's changes, in the order of the corpus."""

import numpy as np
import pandas as pd

from noiseperf.corpus.arrays import Indices
from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import OUTSIDE, Labels, SpanLabels
from noiseperf.quality.correction.edits import Edits
from noiseperf.quality.correction.model import CorrectionModel

COLUMNS = ["id", "where", "text", "before", "after", "probability", "by"]
PLACE = ["split", "row"]
SPANS = ["start", "end", "before_spans", "after_spans", "context"]
CONTEXT = 8  # tokens on either side


def changes_table(
    corpus: Corpus, repaired: Labels, reviewed: Indices, correction: CorrectionModel | None
) -> pd.DataFrame:
    """`row` counts a split's items from 0, and `start` and `end` a sentence's tokens."""
    given = corpus.given
    edits = Edits(given, repaired)
    rows = given.rows_of(edits.places[:, 0])
    by_person = np.isin(rows, reviewed)
    chances = np.where(by_person, 1, correction.calibrated(edits) if correction else 1).round(3)
    olds, news = (
        np.split(each, np.searchsorted(each[:, 0], edits.places[1:, 0]))
        for each in (edits.old, edits.new)
    )
    records = [
        _item(corpus, row, int(place[0]))
        | _labels(given, row, place, olds[index], news[index])
        | {"probability": chances[index], "by": "person" if by_person[index] else "model"}
        for index, (row, place) in enumerate(zip(rows.tolist(), edits.places, strict=True))
    ]
    return pd.DataFrame(records, columns=COLUMNS + PLACE + SPANS * (given.task == "tagging"))


def _item(corpus: Corpus, row: int, unit: int) -> dict[str, object]:
    given, (split, number) = corpus.given, corpus.positions[row]
    token = unit - given.offsets[row] if isinstance(given, SpanLabels) else 0
    own_id = given.items.own_id(row)
    return {"id": own_id or "", "where": corpus.where(row, token), "split": split, "row": number}


def _labels(
    given: Labels, row: int, place: Indices, old: Indices, new: Indices
) -> dict[str, object]:
    before, after = (
        " | ".join(given.labels[kind] for kind in each[:, 2]) or OUTSIDE for each in (old, new)
    )
    if not isinstance(given, SpanLabels):
        return {"text": given.texts[row], "before": before, "after": after}
    (start, end), (first, last) = place.tolist(), given.offsets[row : row + 2].tolist()

    def words(start: int, end: int) -> str:
        return " ".join(given.tokens[max(start, first) : min(end, last)])

    return {
        "text": words(start, end),
        "before": before,
        "after": after,
        "start": start - first,
        "end": end - first,
        "before_spans": " | ".join(words(*span[:2]) for span in old),
        "after_spans": " | ".join(words(*span[:2]) for span in new),
        "context": words(start - CONTEXT, end + CONTEXT),
    }
