"""Trials that take hours. Each epoch is saved, so a stopped run goes on where it was."""

import time

import torch

from noiseperf.models.devices import choose_device, seeded
from noiseperf.models.hub import digest
from noiseperf.models.trials.history import History
from noiseperf.store.files import replacing


def epochs_of(trial, learner, work, until, history=History):
    """A row of scores for each finished epoch, after training up to epoch `until` (0 only reads).

    The figures are those of `trial(learner)`, for methods that keep all state in their criterion.
    """
    key = digest([learner.corpus.digest, learner.recipe.identity(), trial.identity])
    path = work / f"{key}.pt"
    saved = torch.load(path) if path.exists() else {"rows": []}
    rows = saved["rows"]
    if len(rows) >= until:
        return rows
    torch.set_flush_denormal(True)  # arithmetic on tiny gradients is slow otherwise
    noisy, device = trial.noisy_splits(learner.corpus), choose_device(learner.device)
    method = trial.method_for(learner, noisy["train"])
    score = history(learner.corpus, noisy, method)
    with seeded(trial.training_seed, device):
        training = learner.start(noisy["train"], trial.training_seed, method, device)
        parts = [training.model.network, training.optimizer, method.criterion]
        if rows:
            for part, state in zip(parts, saved["states"], strict=True):
                part.load_state_dict(state)
            training.rng.bit_generator.state = saved["numpy"]
            torch.set_rng_state(saved["torch"])
        for epoch in range(len(rows), until):
            started = time.process_time()
            training.run_epoch(epoch)
            score(training.model)
            scores = {name: float(value) for name, value in score.epochs[-1].items()}
            rows.append({"epoch": epoch + 1, **scores, "seconds": time.process_time() - started})
            state = {
                "rows": rows,
                "states": [part.state_dict() for part in parts],
                "numpy": training.rng.bit_generator.state,
                "torch": torch.get_rng_state(),
            }
            with replacing(path) as scratch:
                torch.save(state, scratch)
    return rows
