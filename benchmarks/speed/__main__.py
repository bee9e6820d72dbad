"""What trials, studies, commands and predictions cost. It is steadiest on an idle machine."""

import os
from pathlib import Path

# Before numpy and torch load.
os.environ.update(OMP_NUM_THREADS="1", MKL_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")

from benchmarks.common import main
from benchmarks.speed import commands, predicting, reading, review, training


def arguments(parser):
    parser.add_argument("--rounds", type=int, default=5, help="timings, of which the median counts")
    parser.add_argument(
        "--against", type=Path, help="for `versus`: another checkout, with its C routine compiled"
    )


if __name__ == "__main__":
    parts = [*training.PARTS, *predicting.PARTS, reading.reading, *commands.PARTS, review.review]
    main(__doc__, parts, arguments)
