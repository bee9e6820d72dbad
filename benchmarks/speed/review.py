"""What a reviewer waits for: the first item, the next one, and the next round.

It runs the command, and asks its server what the page would. The corpora are the samples' items
with a number added, drawn again and again.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pandas as pd
import psutil

import noiseperf as nf

PACE = 0.1  # seconds between decisions: far quicker than any person


def generate(folder, sample, items):
    """A noisy corpus, and probabilities for it that are made up from its true labels."""
    true = nf.load_corpus(sample).train
    true = true.select(np.random.default_rng(0).integers(len(true), size=items))
    if tagging := true.task == "tagging":
        sentences = [[*words[:-1], str(n)] for n, words in enumerate(true.sentences())]
        rows = np.split(np.array(true.labels)[true.classes], true.offsets[1:-1])
        made, path = nf.Corpus.from_tokens(sentences, rows), folder / "noisy.conll"
    else:
        texts = [f"{text} {n}" for n, text in enumerate(true.texts)]
        made = nf.Corpus.from_texts(texts, np.array(true.labels)[true.classes])
        path = folder / "noisy.csv"
    nf.corrupt(made, noise="realistic" if tagging else "uni", level=0.25, out=path)
    np.save(
        folder / "guesses.npy",
        0.8 * np.eye(len(true.labels))[true.classes] + 0.2 / len(true.labels),
    )
    return path


@contextmanager
def served(sample, items, *flags):
    """Yield the command's process, with an empty cache, and a function that asks its server."""
    with tempfile.TemporaryDirectory() as folder:
        corpus = generate(Path(folder), sample, items)
        command = [sys.executable, "-m", "noiseperf", "review", corpus, "--out", "review", *flags]
        cold = os.environ | {"NOISEPERF_CACHE": f"{folder}/cache", "PYTHONUNBUFFERED": "1"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        with psutil.Popen(command, cwd=folder, env=cold, **pipes) as process:
            url = next(line for line in process.stdout if "http" in line).strip()

            def ask(path, body=None):
                sent, headers = (
                    body and json.dumps(body).encode(),
                    {"Content-Type": "application/json"},
                )
                request = Request(url.replace("/?", f"/{path}?"), sent, headers)
                with build_opener(ProxyHandler({})).open(request) as answer:
                    return json.load(answer)

            try:
                yield process, ask
            finally:
                workers = process.children(recursive=True)
                for each in [process, *workers]:
                    with suppress(psutil.NoSuchProcess):
                        each.kill()


def cpu_seconds(*processes):
    return sum(sum(each.cpu_times()[:2]) for each in processes)


def first_item(sample, items):
    with served(sample, items) as (process, ask):
        ask(f"items/{ask('status')['status']['next']}")
        return cpu_seconds(process, *process.children(recursive=True))


def decisions(items, count):
    """Accept or correct `count` sentences as fast as PACE allows, past the end of a round."""
    made_up = ["--probabilities", "guesses.npy", "--vectors", "scratch", "--size", str(count // 2)]
    with served("sample", items, *made_up) as (process, ask):
        item, elapsed, before = ask("items/0")["item"], [], cpu_seconds(process)
        while item and len(elapsed) < count:
            time.sleep(PACE)
            marks = item["marks"][len(elapsed) % 2 :]
            was, started = {name: item[name] for name in ("state", "marks")}, time.perf_counter()
            decision = {"state": "reviewed", "marks": marks, "was": was}
            item = ask(f"items/{item['number']}", decision)["item"]
            elapsed.append(1000 * (time.perf_counter() - started))
        return {
            "sentences": items,
            "decisions without a wait": f"{len(elapsed)} of {count}",
            "median ms": statistics.median(elapsed),
            "slowest ms": max(elapsed),
            "server CPU ms": 1000 * (cpu_seconds(process) - before) / len(elapsed),
        }


def review(options):
    """The first item after a cold start with the default options, then each next one."""
    for sample in ["sample-topics"] if options.quick else ["sample", "sample-topics"]:
        seconds = first_item(sample, items := 200 if options.quick else 5000)
        print(f"{sample}, {items:,} items: the first after {seconds:.1f} core-seconds")
    sizes, count = ([200], 8) if options.quick else ([2000, 100_000], 60)
    print(pd.DataFrame(decisions(items, count) for items in sizes).round().to_string(index=False))
