"""How near `estimate-noise CORPUS` comes on labels whose true noise is known."""

import warnings

from benchmarks.common import main
from benchmarks.estimates import alone, constants


def arguments(parser):
    parser.add_argument("--only", nargs="+", help="label sets, such as noisebench/crowd trec-rules")
    parser.add_argument(
        "--sections", nargs="+", choices=constants.SECTIONS, help="the constants to fit again"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(__doc__, [alone.alone, alone.suspects, constants.constants], arguments)
