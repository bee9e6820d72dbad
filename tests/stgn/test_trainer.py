from pathlib import Path

import datasets
import pytest
import torch
import transformers
from safetensors.torch import load_file
from torch import distributed, nn

import stgn
from stgn.trainer import Trainer

TAGGED = [
    {"input_ids": [1 + (row + i) % 9 for i in range(6)], "labels": [row % 3] * n + [-100] * (6 - n)}
    for row, n in enumerate([1, 6, 2, 5, 1, 1, 4, 6])
]
TEXTS = [{"input_ids": row["input_ids"], "label": row["labels"][0], "text": "?"} for row in TAGGED]


def trainer(folder, criterion, rows=TAGGED, dropout=0.0, kind=Trainer, **arguments):
    torch.manual_seed(0)
    config = transformers.BertConfig(
        vocab_size=10,
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=8,
        num_labels=3,
        hidden_dropout_prob=dropout,
        attention_probs_dropout_prob=0.0,
    )
    task = "Token" if "labels" in rows[0] else "Sequence"
    defaults = {
        "per_device_train_batch_size": 2,
        "num_train_epochs": 2,
        "optim": "sgd",
        "learning_rate": 0.5,
        "save_strategy": "no",
        "use_cpu": True,
        "disable_tqdm": True,
    }
    return kind(
        getattr(transformers, f"BertFor{task}Classification")(config),
        transformers.TrainingArguments(folder, **defaults | arguments),
        train_dataset=stgn.Numbered(rows) if criterion else rows,
        **({"criterion": criterion} if criterion else {}),
    )


def trained(trainer, **arguments):
    torch.manual_seed(1)
    trainer.train(**arguments)
    return nn.utils.parameters_to_vector(trainer.model.parameters())


def test_zero_sigma_trains_and_evaluates_as_the_stock_trainer(tmp_path):
    rows = datasets.Dataset.from_list(TEXTS)
    stock = trainer(tmp_path, None, rows, 0.1, transformers.Trainer)
    ours = trainer(tmp_path, stgn.STGN(8, 0.3, 0.0), rows, 0.1)
    torch.testing.assert_close(trained(ours), trained(stock))
    assert (ours.criterion.recent_loss > 0).all()
    assert ours.evaluate(rows)["eval_loss"] == pytest.approx(stock.evaluate(rows)["eval_loss"])
    assert ours.predict(rows).predictions.shape == (8, 3)


def test_accumulation_gives_the_update_of_one_large_batch(tmp_path):
    large = trainer(tmp_path, stgn.STGN(26, 0.3, 0.0), per_device_train_batch_size=8)
    small = trainer(tmp_path, stgn.STGN(26, 0.3, 0.0), gradient_accumulation_steps=4)
    torch.testing.assert_close(trained(small), trained(large))


@pytest.mark.parametrize("make", [lambda: stgn.STGN(26, 0.3, 0.1), lambda: stgn.GNMP(0.01)])
def test_a_run_resumed_in_mid_epoch_equals_an_unbroken_one(tmp_path, make):
    unbroken = trainer(tmp_path, make(), dropout=0.1, save_strategy="steps", save_steps=5)
    expected = trained(unbroken)
    resumed = trainer(tmp_path, make(), dropout=0.1)
    checkpoint = str(tmp_path / "checkpoint-5")
    assert torch.equal(trained(resumed, resume_from_checkpoint=checkpoint), expected)
    states = [run.criterion.state_dict() for run in (resumed, unbroken)]
    torch.testing.assert_close(*states, equal_nan=True)
    assert resumed.criterion.draws == 8


def test_mixed_precision_reaches_every_token(tmp_path):
    criterion = stgn.STGN(stgn.Numbered(TAGGED).num_samples, 0.3)
    assert trained(trainer(tmp_path, criterion, bf16=True)).isfinite().all()
    assert criterion.sigma.dtype == torch.float32 and (criterion.recent_loss > 0).all()


def test_new_arguments_of_compute_loss_are_accepted(tmp_path):
    ours = trainer(tmp_path, stgn.CrossEntropy())
    batch = transformers.default_data_collator(TAGGED)
    expected = ours.model(**batch).loss
    torch.testing.assert_close(ours.compute_loss(ours.model, batch, from_the_future=1), expected)


def test_the_stock_collator_for_multiple_choice_works(tmp_path):
    stock = trainer(tmp_path, None, kind=transformers.Trainer)
    rows = [{"input_ids": [[1, 2], [3] * (1 + n % 3)], "label": n % 2} for n in range(4)]
    collator = transformers.DataCollatorForMultipleChoice(transformers.BertTokenizer())
    model, criterion = transformers.BertForMultipleChoice(stock.model.config), stgn.STGN(4, 0.3)
    Trainer(model, stock.args, collator, stgn.Numbered(rows), criterion=criterion).train()
    assert (criterion.recent_loss > 0).all()


def test_each_new_model_gets_a_fresh_criterion(tmp_path):
    stock = trainer(tmp_path, None, kind=transformers.Trainer)
    ours = Trainer(
        model_init=lambda: type(stock.model)(stock.model.config),
        args=stock.args,
        train_dataset=stgn.Numbered(TAGGED),
        criterion=stgn.STGN(26, 0.3, 0.01),
    )
    assert torch.equal(trained(ours), trained(ours))


def test_token_ids_do_not_depend_on_padding():
    labels = torch.tensor([[-100, 1, -100, 0], [2, 2, -100, -100]])
    assert stgn.token_ids(torch.tensor([7, 0]), labels)[labels != -100].tolist() == [7, 8, 0, 1]


def test_a_released_checkpoint_still_loads():
    criterion = stgn.STGN(4, 0.5, 1.0)
    fixture = Path(__file__).parents[1] / "fixtures" / "criterion.safetensors"
    criterion.load_state_dict(load_file(fixture))
    assert criterion.suspects().tolist() == [3, 2, 1, 0]


def test_two_ranks_agree_resume_and_make_the_update_of_one_process(two_ranks, tmp_path):
    first, second = two_ranks
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    for name in ("weights", "sigma"):
        assert torch.equal(first[f"resumed.{name}"], first[f"unbroken.{name}"])
    alone = trainer(tmp_path, stgn.CrossEntropy(), per_device_train_batch_size=8)
    torch.testing.assert_close(first["accumulated.weights"], trained(alone))


def work(folder):
    results = {}
    for name, sigma, arguments, checkpoint in [
        ("unbroken", 0.1, {"save_strategy": "steps", "save_steps": 3}, None),
        ("resumed", 0.1, {}, str(folder / "checkpoint-3")),
        ("accumulated", 0.0, {"gradient_accumulation_steps": 2}, None),
    ]:
        run = trainer(folder, stgn.STGN(26, 0.3, sigma), ddp_backend="gloo", **arguments)
        results[f"{name}.weights"] = trained(run, resume_from_checkpoint=checkpoint).detach()
        results[f"{name}.sigma"] = run.criterion.sigma
        distributed.barrier()
    return results
