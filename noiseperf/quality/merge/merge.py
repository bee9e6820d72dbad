"""One label set from several annotators."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from noiseperf.errors import InputError, warn
from noiseperf.formats.annotators.layouts import Hints
from noiseperf.formats.annotators.reading import Answers, read_answers
from noiseperf.formats.annotators.sources import Annotations
from noiseperf.formats.raw_file import RawFile, format_suffix, lines_of, other_encoding, read_bytes
from noiseperf.formats.table_writing import write_table
from noiseperf.options import READING, Reading, public
from noiseperf.quality.merge.agreement import krippendorff_alpha, pairwise_f1
from noiseperf.quality.merge.consensus import Consensus, find_consensus
from noiseperf.quality.merge.merged_file import check_suffix, merged_file
from noiseperf.quality.merge.profiles import profile_annotators
from noiseperf.quality.merge.result import Merge, file_paths
from noiseperf.quality.merge.sentences import by_sentence
from noiseperf.quality.merge.text_model import text_model
from noiseperf.store.files import PathLike, is_path
from noiseperf.store.outputs import Outputs

logger = logging.getLogger(__name__)


@public(READING)
def merge(
    annotations: Annotations,
    *,
    out: PathLike | None = None,
    annotator_column: str | int | None = None,
    item_column: str | int | None = None,
    abstain: str | int | None = None,
    texts: PathLike | Sequence[str] | None = None,
    encoder: str | None = None,
    force: bool = False,
    **shared: Any,
) -> Merge:
    """Merge the annotators' labels, and measure their agreement and each one's noise.

    `annotations` is an export or table that names its annotators; a folder, zip, list or dict
    with a file or table for each; or a Snorkel label matrix, whose rows' `texts` may be given.
    `annotator_column` names the column of annotators or, as "a,b,c", the column of each.
    `abstain` is a label that is no vote. `encoder` embeds texts; "scratch" needs no download.
    With `out`, the labels go there, beside OUT.items.csv, OUT.annotators.csv and OUT.html.
    """
    reading, files = Reading(**shared), file_paths(out)
    Outputs("merge", files.values(), inputs=[annotations], force=force)
    blank = None if abstain is None else str(abstain)
    hints = Hints(annotator_column, item_column, blank, expected=True)
    answers = read_answers(annotations, reading, hints, _texts(texts, reading))
    if answers is None or len(answers.votes.names) < 2:
        named = annotations if is_path(annotations) else "the input"
        raise InputError(
            f"{named} shows one annotator only; give a file for each, or name the annotators' "
            "column, or each one's as A,B,C, with --annotator-column"
        )
    outputs = Outputs("merge", files.values(), inputs=[*answers.paths, texts], force=force)
    if out is not None:
        check_suffix(answers.votes.text, format_suffix(out))
    consensus = consensus_of(answers, encoder)
    votes = consensus.votes
    agreement, span_f1 = krippendorff_alpha(votes), pairwise_f1(votes)[0]
    result = Merge(
        len(votes.text),
        agreement,
        span_f1 if votes.tagging else None,
        profile_annotators(consensus),
        files,
        consensus,
        answers,
    )
    if out is not None:
        from noiseperf.quality.merge.page import merge_page

        arguments = {
            "out": out,
            "annotator_column": annotator_column,
            "item_column": item_column,
            "abstain": abstain,
            "texts": texts if is_path(texts) else None,
            "encoder": encoder,
        }
        with outputs.writing():
            merged_file(answers, consensus.labels, consensus.confidence.tolist()).write(out)
            write_table(result.to_frame(), files["items"], digits=4)
            write_table(result.annotator_table(), files["annotators"], digits=4)
            merge_page(result, annotations, arguments | shared).write(files["report"])
    return result


def consensus_of(answers: Answers, encoder: str | None = None) -> Consensus:
    votes = answers.votes
    if votes.overlap.max() < 2:
        message = (
            "no item has two annotators, so their labels are only put together; if some should, "
            "check that the texts are the very same, or name the ids with --item-column"
        )
        warn(message)
        return Consensus(votes, votes.tally())
    logger.info("Merging the annotators' labels")
    sentences = by_sentence(votes)
    model = None if answers.textless else text_model(sentences.text, encoder)
    return Consensus(votes, find_consensus(sentences, model).chances)


def _texts(texts: PathLike | Sequence[str] | None, reading: Reading) -> list[str] | None:
    if texts is None:
        return None
    if not is_path(texts):
        return [str(text) for text in texts]  # type: ignore[union-attr]
    path = Path(str(texts))
    raw = RawFile(path, read_bytes(path), other_encoding(reading.encoding))
    return [line.strip() for line in lines_of(raw.content.rstrip())]
