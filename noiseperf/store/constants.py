"""The constants that are fitted on real corpora. Settings chosen by hand stay in the code."""

import json
from functools import cache
from typing import Any

from noiseperf.store.files import shipped

CONSTANTS = "constants.json"


@cache
def fitted(section: str) -> dict[str, Any]:
    """One section of data/constants.json, as `python -m benchmarks.estimates constants` writes."""
    return json.loads(shipped(CONSTANTS).read_bytes())[section]
