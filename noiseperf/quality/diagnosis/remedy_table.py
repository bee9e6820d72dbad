"""The remedies side by side, as data and for reading."""

import pandas as pd

from noiseperf.quality.diagnosis.evidence import Evidence

COLUMNS = ["remedy", "description", "gain", "low", "high", "best"]


def remedy_frame(evidence: Evidence) -> pd.DataFrame:
    if not (evidence.cost and (outlook := evidence.outlook)):
        return pd.DataFrame(columns=COLUMNS)
    rows = [
        (each.name, words, each.gain, each.low, each.high, each in outlook.best)
        for each in outlook.remedies
        for words in [each.in_words(evidence.reviewed, evidence.rows)]
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def remedy_title(evidence: Evidence) -> str:
    return f"What each remedy would win, in points of {evidence.metric}"


def readable_remedies(evidence: Evidence) -> pd.DataFrame:
    rows = [
        (each.description, f"{each.gain:z.1f}", f"{each.low:z.0f} to {each.high:z.0f}")
        for each in remedy_frame(evidence).itertuples()
    ]
    return pd.DataFrame(rows, columns=["remedy", "gain", "range"])
