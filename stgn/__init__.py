"""Noise-robust training for any PyTorch loop: `loss = criterion(logits, labels, ids)`.

A criterion is a base loss (CrossEntropy, GCE, ForwardCorrection, ...), or a perturbation of one
(STGN, GNMO, GNMP, SLN). For the transformers Trainer, see `stgn.trainer`.
"""

from stgn.guidelines import Evidence
from stgn.ids import Numbered, token_ids
from stgn.losses import GCE, Criterion, CrossEntropy, ForwardCorrection, NoiseModel
from stgn.missed import MissedEntities
from stgn.perturbations import GNMO, GNMP, SLN
from stgn.presets import preset
from stgn.regularised import ELR, SCE, LabelSmoothing
from stgn.tailored import STGN

__all__ = [
    "ELR",
    "GCE",
    "GNMO",
    "GNMP",
    "SCE",
    "SLN",
    "STGN",
    "Criterion",
    "CrossEntropy",
    "Evidence",
    "ForwardCorrection",
    "LabelSmoothing",
    "MissedEntities",
    "NoiseModel",
    "Numbered",
    "preset",
    "token_ids",
]
