"""One audit, as a sample and its corrected items."""

from noiseperf.audits.reviews import read_reviews
from noiseperf.audits.sampling import Sample
from noiseperf.corpus.options import CorpusOptions
from noiseperf.corpus.splits import Split
from noiseperf.io.files import PathLike
from noiseperf.opinion.labelled import Labelled


def read_audit(audit: PathLike, labelled: Labelled, reading: CorpusOptions) -> tuple[Sample, Split]:
    rounds = read_reviews(audit, labelled, reading).rounds
    return rounds.sample, rounds.true
