"""A saved model against a trial, `predict` against CRFsuite, and speed against a release."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).parents[1]
ONE_CORE = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
os.environ.update(ONE_CORE)  # before numpy and torch load

import pycrfsuite  # noqa: E402
from baselines import crf_features  # noqa: E402

import noiseperf as nf  # noqa: E402
from noiseperf.formats.tags import encode  # noqa: E402

SEEDS = range(3)
CRF_ITERATIONS = 30

PREDICT = """
import sys, noiseperf as nf
nf.predict(*sys.argv[1:3], out=sys.argv[3], force=True)
print(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
"""
# Public names only, so that it runs on any release. It waits for a line before each study.
TRIALS = """
import sys, noiseperf as nf
corpus = nf.load_corpus(sys.argv[1])
print("ready", flush=True)
for line in sys.stdin:
    options = {"noise": "uni", "levels": [0.2], "jobs": 1, "device": "cpu"}
    print(nf.study(corpus, seed=int(line), **options).curves["seconds"].sum(), flush=True)
"""


def fidelity(options):
    """`train` gets the training file alone. The folder then labels the test file."""
    folder, saved = options.corpora / "conll2003", []
    for seed in SEEDS:
        out = options.work / f"labelled-{seed}.txt"
        nf.train(folder / "train.txt", seed=seed, out=options.work / f"model-{seed}", device="cpu")
        nf.predict(options.work / f"model-{seed}", folder / "test.txt", out=out)
        saved.append(nf.score(folder / "test.txt", out).f1)
    study = nf.study(folder, noise="uni", levels=[0], seeds=len(SEEDS), jobs=1, device="cpu")
    trials = study.curves["f1"].tolist()
    for name, scores in (("saved and loaded", saved), ("in a study", trials)):
        print(f"{name}: F1 {statistics.fmean(scores):.2f} {[round(f1, 2) for f1 in scores]}")


def speed(options):
    """Dev and test sentences, which neither model has seen. The two take turns."""
    corpus = nf.load_corpus(options.corpora / "conll2003")
    sentences = corpus.dev.sentences() + corpus.test.sentences()
    source, out = options.work / "tokens.conll", options.work / "tagged.conll"
    source.write_text("".join("\n".join(words) + "\n\n" for words in sentences))
    model, tagger = nf.load_model(_model(options)), _crf(corpus.train, options.work)

    def crf_file():
        with (options.work / "crf.conll").open("w") as stream:
            for words in map(str.split, source.read_text().split("\n\n")):
                stream.writelines(map("{}\t{}\n".format, words, tagger.tag(crf_features(words))))
                stream.write("\n")

    model.predict(sentences[:10])  # the first call also loads parts of torch
    runs = {
        "lists": (
            lambda: model.predict(sentences),
            lambda: [tagger.tag(crf_features(words)) for words in sentences],
        ),
        "file to file": (lambda: nf.predict(model, source, out=out), crf_file),
    }
    tokens = sum(map(len, sentences))
    for name, pair in runs.items():
        rounds = [[_core_seconds(run) for run in pair] for _ in range(options.rounds)]
        ours, theirs = (tokens / statistics.median(times) for times in zip(*rounds, strict=True))
        print(f"{name}: {ours:,.0f} tokens a second; CRFsuite {theirs:,.0f}; {ours / theirs:.2f} ×")


def memory(options):
    """Each copy of the text has new words of its own, the worst case for any cache."""
    corpus = nf.load_corpus(options.corpora / "conll2003")
    sentences, peaks = corpus.dev.sentences() + corpus.test.sentences(), []
    for copies in (1, 10):
        source = options.work / f"copies-{copies}.conll"
        with source.open("w") as stream:
            for copy in "abcdefghij"[:copies]:
                for words in sentences:
                    stream.writelines(f"{word}{copy * word.istitle()}\n" for word in words)
                    stream.write("\n")
        arguments = [_model(options), source, options.work / "copies-tagged.conll"]
        peaks.append(int(_python(ROOT, "-c", PREDICT, *arguments).communicate()[0]) / 1024)
        print(f"{copies * sum(map(len, sentences)):,} tokens: peak {peaks[-1]:.0f} MB")
    print(f"at ten times the input: {peaks[1] / peaks[0]:.2f} × the memory")


def release(options):
    """Core-seconds of this checkout and the other, in turns. The first round is not counted."""
    checkouts = (ROOT, options.released)
    for arguments in (["--help"], ["study", "--help"], ["estimate-noise", "--f1", "60"]):
        rounds = [
            [_start_up(each, arguments) for each in checkouts] for _ in range(options.rounds + 1)
        ]
        _compare(f"noiseperf {' '.join(arguments)}", rounds[1:])
    children = [_python(each, "-c", TRIALS, options.corpora / "conll2003") for each in checkouts]
    for child in children:
        child.stdout.readline()
    rounds = [[_trial(child, seed) for child in children] for seed in range(options.rounds + 1)]
    for child in children:
        child.communicate()
    _compare("a trial", rounds[1:])


def _compare(name, rounds):
    ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(f"{name}: {ours:.2f} core-seconds; released {theirs:.2f}; {ours / theirs:.2f} ×")


def _trial(child, seed):
    print(seed, file=child.stdin, flush=True)
    return float(child.stdout.readline())


def _start_up(checkout, arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    child = _python(checkout, "-m", "noiseperf", *arguments)
    child.communicate()
    assert child.returncode == 0, arguments
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def _python(checkout, *arguments):
    command = [sys.executable, "-W", "ignore", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, cwd=checkout, env=environment, **pipes)


def _core_seconds(function):
    started = time.process_time()
    function()
    return time.process_time() - started


def _model(options):
    if not (folder := options.work / "model-0").exists():
        nf.train(options.corpora / "conll2003" / "train.txt", out=folder, device="cpu")
    return folder


def _crf(train, work):
    if not (path := work / "crfsuite.model").exists():
        trainer, tags = pycrfsuite.Trainer(verbose=False), encode(train)
        for start, end in pairwise(train.offsets):
            trainer.append(crf_features(train.tokens[start:end]), tags[start:end])
        trainer.set_params({"c1": 0.1, "c2": 0.1, "max_iterations": CRF_ITERATIONS})
        trainer.train(str(path))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(path))
    return tagger


PARTS = {part.__name__: part for part in (fidelity, speed, memory, release)}


def main():
    def path(text):
        return Path(text).resolve()

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=path, help="the folder that holds conll2003/")
    parser.add_argument("work", type=path, help="for models and labelled files")
    parser.add_argument("parts", nargs="+", choices=list(PARTS))
    parser.add_argument("--released", type=path, help="for `release`: another checkout")
    parser.add_argument("--rounds", type=int, default=5, help="timings, of which the median counts")
    options = parser.parse_args()
    if "release" in options.parts and not (
        options.released and any(options.released.glob("noiseperf/*/_recurrence*.so"))
    ):
        parser.error("release needs --released, a checkout whose C routine is compiled in place")
    options.work.mkdir(parents=True, exist_ok=True)
    for name in options.parts:
        print(f"\n{name}")
        PARTS[name](options)


if __name__ == "__main__":
    main()
