"""The figures of docs/evidence/models.md: what `train` hands over, beside other ways to a model."""

import importlib.util
import os
import tempfile
import time
from functools import partial
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import noiseperf as nf
from benchmarks import label_sets
from benchmarks.common import core_seconds, main, remembered
from benchmarks.speed.baselines import crfsuite, spacy_tagger
from noiseperf.corpus.metrics import count, entity_noise
from noiseperf.formats.reading import read_file
from noiseperf.models.hub import ENGLISH, SCRATCH, sources_for
from noiseperf.models.recipes import CONTEXT
from noiseperf.models.states import embed
from noiseperf.models.trials.runner import Runner
from noiseperf.noise.families import parse_noise
from noiseperf.options import Options
from noiseperf.training.by_review import ALONE, REPAIRED, ByReview
from noiseperf.training.scores import labelled_by

FOLDERS = ("conll2003", "wnut17", "sst5")
TAGGING = (
    *("noisebench", "conll2003", "wnut17", "wikigold-distant", "bc5cdr-dict", "mitrest-uniner"),
    "noisyner",
)
TEXTS = (
    *("trec-rules", "semeval-mixtral", "banking77-gpt", "hausa", "mr-chatgpt"),
    *("noisyag-annotators", "sst5"),
)
MOST_TESTED = 2000  # texts
ONE_CORE = {"jobs": 1, "device": "cpu"}


def true_sets(options):
    """Each corpus's name, and a function that reads its true training labels and its test split."""
    if options.quick:
        twins = label_sets.sample_sets(options.work)[::2]
        return [(each.group, lambda each=each: (each.true, each.test)) for each in twins]
    return [(x, partial(_true_set, options, x)) for x in options.only or (*TAGGING, *TEXTS)]


def _true_set(options, name):
    if name in FOLDERS:
        corpus = nf.load_corpus(options.corpora / name)
        train, test = corpus.train, corpus.test
    else:
        twin = label_sets.group_sets(options.corpora, options.work, name)[0]
        train, test = twin.true, twin.test
    rows = np.random.default_rng(0).permutation(len(test))[:MOST_TESTED]
    return train, test if test.tagging else test.select(np.sort(rows))


def trained(options, train, test, audit=None, **settings):
    """`train` sees no test split. The test's states are cached, as several models read them."""
    corpus = train if isinstance(train, nf.Corpus) else nf.Corpus("corpus", train, unsplit=True)
    if options.quick:
        settings |= {"vectors": SCRATCH, "epochs": 2}
    result = nf.train(corpus, audit=audit, **settings, **ONE_CORE)
    model = result.model.through_cache(Options(**ONE_CORE))
    return result, count(*labelled_by(model.label, model.labels, test)).f1


def true_labels(options):
    """The model that is chosen for accuracy, that for speed, and the quick bi-LSTM of a study."""

    def measure(read):
        train, test = read()
        row = {"task": train.task, "bilstm": trained(options, train, test, model="bilstm")[1]}
        for aim in ("accuracy", "speed"):
            result, row[aim] = trained(options, train, test, optimize=aim)
            row[f"{aim}: chosen"] = result.recipe.partition(",")[0]
            row[f"{aim}: tried"] = {each.name: round(each.score, 1) for each in result.tried}
        return row

    table = _table(options, "true", measure)
    gains = table["accuracy"] - table["bilstm"]
    print(gains.groupby(table["task"]).agg(["mean", "min"]).round(2))


def baselines(options):
    """CRFsuite and, where it is installed, spaCy; or logistic regression on sentence embeddings."""

    def measure(read):
        train, test = read()
        if train.tagging:
            corpus = nf.Corpus("corpus", train, test=test)
            row = {"CRFsuite": next(crfsuite(corpus, iterations=[100]))[-1]}
            if importlib.util.find_spec("spacy") and not options.quick:
                row["spaCy"] = spacy_tagger(corpus)
            return row
        if options.quick:
            return {}
        encoder = sources_for(train.items).sentence_encoder
        known, new = (embed(x.items, encoder, Options(**ONE_CORE)) for x in (train, test))
        fitted = LogisticRegression(C=10, max_iter=1000).fit(known, train.classes)
        return {"logistic": 100 * fitted.score(new, test.classes)}

    _table(options, "baselines", measure)


def _table(options, part, measure):
    rows = {
        name: remembered(options.work / f"{part}-{name}.json", partial(measure, read))
        for name, read in true_sets(options)
    }
    print((table := pd.DataFrame.from_dict(rows, orient="index")).round(1).to_string())
    return table


def audited(options):
    """`train --audit` after a round of 100 and one of 200. The true labels are the reviewer."""
    if options.quick:
        sets, sizes = label_sets.sample_sets(options.work)[1:2], (40,)
    else:
        titles = options.only or [f"noisebench/{name}" for name in label_sets.NOISEBENCH[2:]]
        sets, sizes = label_sets.real_sets(options.corpora, options.work, titles), (100, 200)
    rows = [
        each.remembered(f"audited-{done}", partial(_after_rounds, options, each, sizes[:done]))
        for each in sets
        for done in range(1, len(sizes) + 1)
    ]
    print((table := pd.DataFrame(rows)).round(1).to_string())
    print(table.groupby("reviewed").mean(numeric_only=True).round(1).to_string())


def _reviewed(options, labels, sizes):
    """The corpus, its corrected audits, their rows, and the settings that drew them."""
    # A few test items spare the five trainings that would score the given labels by the reviews.
    few = labels.test.select(np.arange(30))
    corpus = nf.Corpus("corpus", labels.given, test=few, clean=frozenset(["test"]))
    settings = {"vectors": SCRATCH, "epochs": 2} if options.quick else {}
    row_of, audits, rows = {x: at for at, x in enumerate(labels.true.items.words())}, [], []
    for number, size in enumerate(sizes):
        path = labels.path(f"round-{number}-of-{size}").with_suffix(".jsonl")
        if is_new := not path.exists():
            earlier = {"after": audits, "reviewed": list(sizes[:number])}
            nf.audit(corpus, size=size, out=path, **earlier, **settings, **ONE_CORE)
        drawn = read_file(path)
        rows += (new := [row_of[words] for words in drawn.split.items.words()])
        if is_new:
            drawn.write(path, labels.true.select(np.array(new)))
        audits = [*audits, path]
    return corpus, audits, rows, settings


def _after_rounds(options, labels, sizes):
    corpus, audits, rows, settings = _reviewed(options, labels, sizes)
    result, score = trained(options, corpus, labels.test, audits, reviewed=list(sizes))
    asked = {"audit": audits, "reviewed": list(sizes), "scores": False}
    repaired = nf.repair(corpus, **asked, **settings, **ONE_CORE).corpus.train
    plainly = {}
    for model in ("bilstm", "bilstm" if options.quick else CONTEXT):
        whole = nf.Corpus("repaired", repaired, test=labels.test)
        fitted = Runner(whole, model=model, **settings, **ONE_CORE).learner.train(repaired)
        plainly[f"repair, {model}"] = count(labels.test, fitted.label(labels.test)).f1
    return {
        "set": labels.title,
        "reviewed": sum(sizes),
        "noise left": entity_noise(labels.true, repaired),
        **plainly,
        "train --audit": score,
        "reviewed alone": trained(options, labels.true.select(np.array(rows)), labels.test)[1],
        "tried": {each.name: round(each.score, 1) for each in result.tried},
    }


def alone(options):
    """Whether `train --audit` rightly chooses between the repaired corpus and the reviews alone.

    After one round of 300, `bilstm` is made to train on each in turn.
    """
    if options.quick:
        sets, size = label_sets.sample_sets(options.work)[3:], 50
    else:
        titles = options.only or [TAGGING[3], TAGGING[5], *TEXTS[:2], "hausa"]
        sets, size = label_sets.real_sets(options.corpora, options.work, titles), 300
        sets = [each for each in sets if each.name != "clean"]

    def measure(labels):
        corpus, audits, *_ = _reviewed(options, labels, [size])
        row = {"noise": labels.noise}
        for name in (REPAIRED, ALONE):
            with mock.patch.object(ByReview, "alone", name == ALONE):
                asked = {"reviewed": size, "model": "bilstm"}
                result, row[name] = trained(options, corpus, labels.test, audits, **asked)
        return row | {"tried": {x.name: round(x.score, 1) for x in result.tried[-2:]}}

    rows = {each.title: each.remembered("alone", partial(measure, each)) for each in sets}
    print(pd.DataFrame.from_dict(rows, orient="index").round(1).to_string())


def noisy_labels(options):
    """With no review, on real noise and on random flips of a fifth of the labels."""
    if options.quick:
        sets = label_sets.sample_sets(options.work)[3:]
    else:
        groups = [*TAGGING[3:6], *TEXTS[:4]]
        titles = options.only or ["noisebench/crowd", "noisebench/llm", *groups]
        sets = label_sets.real_sets(options.corpora, options.work, titles)

    def measure(labels):
        given = labels.given
        if labels.name == "clean":
            noise = parse_noise("uni", given.labels)
            given = noise.corrupt(given, 0.2, np.random.default_rng(0))
        result, score = trained(options, given, labels.test, optimize="accuracy")
        return {
            "noise": entity_noise(labels.true, given),
            "bilstm": trained(options, given, labels.test, model="bilstm")[1],
            "accuracy": score,
            "chosen": result.recipe.partition(",")[0],
        }

    rows = {each.title: each.remembered("noisy", partial(measure, each)) for each in sets}
    print(pd.DataFrame.from_dict(rows, orient="index").round(1).to_string())


def cost(options):
    """`train` on NoiseBench with an empty cache, against three epochs of fine-tuning.

    Every 20th sentence is fine-tuned on for one epoch, and the time multiplied by 60.
    """
    if options.quick:
        return
    train, _ = _true_set(options, "noisebench")
    part = train.select(np.arange(0, len(train), 20))
    learner = Runner(nf.Corpus("part", part), model=ENGLISH.vectors, epochs=1, device="cpu").learner
    epoch = core_seconds(partial(learner.train, part)) - core_seconds(learner.architecture.build)
    tuning = 3 * epoch * len(train.classes) / len(part.classes)
    with tempfile.TemporaryDirectory() as x, mock.patch.dict(os.environ, NOISEPERF_CACHE=x):
        corpus, started = nf.Corpus("corpus", train, unsplit=True), time.process_time()
        result = nf.train(corpus, **ONE_CORE)
        spent = time.process_time() - started
    print(result, f"\n{spent:.0f} core-seconds against {tuning:.0f}: 1/{tuning / spent:.1f}")


def arguments(parser):
    parser.add_argument("--only", nargs="+", help="these corpora or label sets")


if __name__ == "__main__":
    main(__doc__, (true_labels, baselines, audited, alone, noisy_labels, cost), arguments)
