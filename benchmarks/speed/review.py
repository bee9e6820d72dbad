"""From the Enter key to the next item on screen, in a small and a large generated corpus.

It drives the real page in headless Chromium through a first round, and corrects every other item.
Nothing is trained: the probabilities are made up, and the word vectors are from scratch.
"""

import argparse
import os
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

import noiseperf as nf
from noiseperf.formats.plain import plain_file
from noiseperf.formats.reading import read_file

FLAGS = "gpu quic background-networking component-update sync"
# Resolves after the frame that shows the next item.
TIMED_ENTER = """() => new Promise((done) => {
  const started = performance.now(), shown = () => done(performance.now() - started);
  new MutationObserver((_, observer) => {
    observer.disconnect();
    requestAnimationFrame(() => setTimeout(shown));
  }).observe(document.querySelector("#item"), { childList: true });
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
})"""


def generate(folder, sentences):
    """The sample's sentences, drawn again and again, with noisy labels."""
    sample = nf.load_corpus("sample").train
    true = sample.select(np.random.default_rng(0).integers(len(sample), size=sentences))
    plain_file(true, "").write(folder / "true.conll")
    nf.corrupt(folder / "true.conll", noise="realistic", level=0.25, out=folder / "noisy.conll")
    given = read_file(folder / "noisy.conll").split
    sure = np.eye(len(true.labels))
    return folder / "noisy.conll", 0.5 * sure[true.classes] + 0.3 * sure[given.classes] + 0.04


def timings(browser, folder, sentences, size, pace):
    corpus, probabilities = generate(folder, sentences)
    options = {"probabilities": probabilities, "vectors": "scratch", "size": size}
    with nf.review(corpus, out=folder / "review", **options) as review:
        page = browser.new_page(reduced_motion="reduce")
        page.goto(review.url)
        page.wait_for_selector("#item .word")
        status, rows = review.url.replace("/?", "/status?"), []
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable")

        def core_seconds():
            """Of the server's process, and of the page's."""
            metrics = tools.send("Performance.getMetrics")["metrics"]
            drawing = next(each["value"] for each in metrics if each["name"] == "ProcessTime")
            return np.array([time.process_time(), drawing])

        for number in range(size - 1):
            for key in ["ArrowRight", "4"] * (number % 2):
                page.keyboard.press(key)
            time.sleep(pace)
            step = page.request.get(status).json()["status"]["step"]
            before, elapsed = core_seconds(), page.evaluate(TIMED_ENTER)
            rows.append((sentences, step or "idle", elapsed, *1000 * (core_seconds() - before)))
        page.keyboard.press("Enter")
        started = time.perf_counter()
        page.wait_for_selector("#notice.news, #changes li", timeout=0)
        print(f"{sentences:,}: at this pace, {time.perf_counter() - started:.1f} s between rounds")
        page.close()
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sentences", type=int, nargs="+", default=[2000, 100_000])
    parser.add_argument("--size", type=int, default=100, help="of the round")
    parser.add_argument("--pace", type=float, default=0.1, help="seconds between decisions")
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as work, sync_playwright() as playwright:
        os.environ["NOISEPERF_CACHE"] = work
        flags = [f"--disable-{flag}" for flag in FLAGS.split()]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        for sentences in options.sentences:
            folder = Path(work, str(sentences))
            rows += timings(browser, folder, sentences, options.size, options.pace)
    table = pd.DataFrame(rows, columns=["sentences", "the model is", "ms", "server", "page"])
    summary = table.groupby(["sentences", "the model is"])["ms"].describe([0.5, 0.95])
    print(summary[["count", "50%", "95%", "max"]].round().astype(int))
    print("Medians in ms: elapsed, and then of CPU time, which a busy machine changes little")
    medians = table.groupby("sentences").median(numeric_only=True)
    print(medians.round())
    print(f"largest corpus / smallest: {medians['ms'].iloc[-1] / medians['ms'].iloc[0]:.2f}")


if __name__ == "__main__":
    main()
