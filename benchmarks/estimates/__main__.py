"""How near `estimate-noise CORPUS` comes on labels whose true noise is known."""

import warnings

from benchmarks.common import main
from benchmarks.estimates import alone, audits, constants, cost, labellings, tested


def arguments(parser):
    parser.add_argument("--only", nargs="+", help="label sets, such as noisebench/crowd trec-rules")
    parser.add_argument("--draws", type=int, help="audits of each set; each part has its default")
    parser.add_argument("--measured", action="store_true", help="for `cost`: start no new audit")
    parser.add_argument(
        "--sections", nargs="+", choices=constants.SECTIONS, help="the constants to fit again"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = [alone.alone, alone.suspects, tested.tested, audits.audits, cost.cost]
    parts += [labellings.labellings, constants.constants]
    main(__doc__, parts, arguments)
