"""With a GPU's answers mocked: no test here needs one."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch

import noiseperf as nf
from noiseperf.models import devices, hub
from noiseperf.models.recipes import RECIPES
from noiseperf.models.trials.journal import Journal
from noiseperf.models.trials.runner import Runner
from noiseperf.models.trials.trial import Trial

GIB = 2**30


@pytest.fixture
def gpus(monkeypatch):
    def install(count, usable=True):
        monkeypatch.setattr(torch.cuda, "device_count", lambda: count)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: usable and count > 0)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda gpu: (10 * GIB, 10 * GIB))

    return install


class Where(Trial):
    def __call__(self, learner):
        return {"ran on": learner.device}


def run(folder, seeds, **options):
    with Runner(nf.load_corpus("sample-topics"), folder, jobs=1, **options) as runner:
        return [record["ran on"] for record in runner.run([Where(None, seed=s) for s in seeds])]


def test_a_gpu_that_is_listed_but_unusable_is_not_chosen(gpus):
    gpus(1, usable=False)
    assert devices.choose_device(None).type == "cpu"


def test_a_resumed_run_never_mixes_devices(gpus, tmp_path):
    gpus(0)
    assert run(tmp_path, [0]) == ["cpu"]
    gpus(1)
    assert run(tmp_path, [0]) == ["cpu"]  # finished, so nothing runs again
    assert run(tmp_path, [0, 1]) == ["cuda", "cuda"]
    assert run(tmp_path, [0, 1], device="cpu") == ["cpu", "cpu"]
    assert len((tmp_path / "journal.jsonl").read_text().splitlines()) == 4


def test_trials_of_the_first_release_serve_on_a_gpu_too(gpus, tmp_path):
    run(tmp_path, [0], device="cpu")
    key = json.loads((tmp_path / "journal.jsonl").read_text())["key"]
    Journal(tmp_path / "old" / "journal.jsonl").append(key, {}, {"ran on": "unknown"})
    gpus(1)
    assert run(tmp_path / "old", [0, 1]) == ["unknown", "cuda"]


def test_a_run_that_began_with_english_vectors_resumes_with_them(tmp_path, monkeypatch):
    monkeypatch.setattr("noiseperf.models.recipes.sources_for", lambda items: hub.MULTILINGUAL)
    corpus = replace(nf.load_corpus("sample-topics"), generated=False)
    first, trial = Runner(corpus, tmp_path, vectors=hub.ENGLISH.vectors), Trial(None)
    first.journal.append(first.key(trial), {"recipe": str(first.recipe)}, {"f1": 50.0})
    with pytest.warns(nf.NoiseperfWarning, match="xlm-roberta-base covers the text better"):
        assert Runner(corpus, tmp_path).run([trial])[0]["f1"] == 50
    assert Runner(corpus, tmp_path / "new").recipe.vectors == hub.MULTILINGUAL.vectors


@pytest.mark.parametrize(
    ("host", "device", "jobs"), [(99, None, 20), (99, "cuda:1", 10), (8, None, 4)]
)
def test_jobs_fit_both_the_gpus_and_the_host(gpus, monkeypatch, host, device, jobs):
    gpus(2)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=host * GIB))
    assert devices.trials_that_fit(RECIPES["bilstm"], device) == jobs


def test_workers_spread_over_the_gpus_unless_one_is_named(gpus, monkeypatch):
    gpus(2)
    monkeypatch.setattr(torch.cuda, "set_device", (taken := []).append)
    for worker, device in enumerate([None, "cuda", None, "cuda:0", "cpu"]):
        devices.take_turn_on_gpus(worker, device)
    assert taken == [0, 1, 0]


def test_a_gpu_training_is_deterministic_and_the_flag_is_put_back(monkeypatch):
    fork = torch.random.fork_rng
    monkeypatch.setattr(torch.random, "fork_rng", lambda gpus: fork([]))
    monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", ":16:8")
    with devices.seeded(0, torch.device("cuda")):
        assert torch.are_deterministic_algorithms_enabled()
        assert not torch.is_deterministic_algorithms_warn_only_enabled()
    assert not torch.are_deterministic_algorithms_enabled()
