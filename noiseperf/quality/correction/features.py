"""The correction model's features of a corpus. They need no review."""

from collections.abc import Sequence
from dataclasses import replace

from noiseperf.corpus.corpus import Corpus
from noiseperf.corpus.labels import Labels, SpanLabels
from noiseperf.models.backbone import Backbone
from noiseperf.options import Options
from noiseperf.quality.correction.linear import FeatureSet
from noiseperf.quality.correction.text_features import text_features
from noiseperf.quality.correction.token_features import token_features
from noiseperf.quality.crossfit.folds import OutOfFold

MOST_LABELLINGS = 8  # a few hundred reviews cannot weigh more
LEAST_COVERED = 0.1  # of the items: fewer are hardly met in a review


def build_features(corpus: Corpus, folds: OutOfFold, options: Options) -> FeatureSet:
    """With `vectors="scratch"`, or for a generated corpus, nothing pretrained is used."""
    backbone = Backbone(replace(corpus.pooled, test=None), options)
    encoded = backbone.features(folds.given.items)
    votes = [] if corpus.votes is None else [corpus.votes.values.astype(float)]

    def features(labellings: Sequence[Labels]) -> FeatureSet:
        if isinstance(folds.given, SpanLabels):
            return token_features(folds, backbone.word_features(), encoded, votes, labellings)
        return text_features(folds, encoded, votes, labellings)

    plain, further = features([]), further_labellings(corpus)
    return replace(features(further), plain=plain) if further else plain


def further_labellings(corpus: Corpus) -> list[Labels]:
    """Those that serve as evidence: the ones that cover most items."""
    ranked = sorted(corpus.labellings.values(), key=lambda each: -each.known.sum())
    return [each for each in ranked[:MOST_LABELLINGS] if each.known.mean() >= LEAST_COVERED]
