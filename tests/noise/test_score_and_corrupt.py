import subprocess
import sys

import pytest
from seqeval.metrics import f1_score

import noiseperf as nf
from noiseperf.store.files import shipped

DEV = shipped("sample/dev.conll")


def write(path, tags):
    path.write_text("".join(f"w{i}\t{tag}\n" for i, tag in enumerate(tags.split())))
    return path


def tags_of(path):
    lines = [line for line in path.read_text().splitlines() if not line.startswith("# ")]
    return [[line.split()[-1] if line else "O" for line in lines]]


def test_score_of_a_worked_example(run, tmp_path):
    gold = write(tmp_path / "gold.tsv", "B-PER I-PER O B-LOC O B-LOC O B-PER O O")
    noisy = write(tmp_path / "noisy.tsv", "B-PER O O B-LOC O B-ORG O O O B-LOC")
    result = run("score", gold, noisy, "--json").json
    assert [result[name] for name in ("precision", "recall", "f1")] == [25, 25, 25]
    assert result["errors"] == {"missed": 1, "spurious": 1, "type": 1, "boundary": 1}
    assert result["classes"]["LOC"]["f1"] == 50
    assert (result["entity_noise"], result["token_noise"]) == (75, 40)
    assert result["matrix"]["LOC"] == {"O": 0, "PER": 0, "ORG": 0.5, "LOC": 0.5}
    assert result["not_estimable"] == ["ORG"]


def test_strict_scoring_is_on_request_and_recorded(run, tmp_path):
    gold = write(tmp_path / "gold.tsv", "B-PER O B-LOC")
    predicted = write(tmp_path / "predicted.tsv", "B-PER O I-LOC")
    lenient, strict = (run("score", gold, predicted, *f, "--json").json for f in ([], ["--strict"]))
    assert (lenient["recall"], lenient["strict"]) == (100, False)
    assert (strict["recall"], strict["strict"]) == (50, True)


@pytest.mark.parametrize("noise", ["uni", "f12", "realistic"])
def test_corrupt_reports_what_the_file_got(run, tmp_path, noise):
    out = tmp_path / "noisy.conll"
    result = run("corrupt", DEV, "--noise", noise, "--level", "0.3", "--out", out, "--json").json
    assert result["entity_noise"] == pytest.approx(100 - 100 * f1_score(tags_of(DEV), tags_of(out)))
    assert result["token_noise"] == nf.score(DEV, out).noise["token_noise"]


def test_level_zero_changes_nothing_and_a_seed_repeats(tmp_path):
    def copy(level, seed):
        nf.corrupt(DEV, noise="realistic", level=level, seed=seed, out=tmp_path / "copy.conll")
        return (tmp_path / "copy.conll").read_bytes()

    assert copy(0, 1) == DEV.read_bytes()
    assert copy(0.2, 1) == copy(0.2, 1) != copy(0.2, 2)


def test_the_matrix_of_a_score_makes_the_same_noise_again(tmp_path):
    first, second, matrix = (tmp_path / name for name in ("1.conll", "2.conll", "matrix.csv"))
    nf.corrupt(DEV, noise="missed", level=0.4, out=first)
    measured = nf.score(DEV, first, matrix=matrix).matrix.probabilities
    nf.corrupt(DEV, noise=matrix, level=1, out=second)
    assert measured[1:, 0].min() > 0.4
    assert nf.score(DEV, second).matrix.probabilities == pytest.approx(measured, abs=0.1)


def test_asked_and_realised_noise_are_both_shown_with_their_units(run, tmp_path):
    out = tmp_path / "noisy.tsv"
    gold = write(tmp_path / "gold.tsv", "B-PER B-LOC B-PER O")
    result = run("corrupt", gold, "--noise", "spurious", "--level", "90%", "--out", out)
    assert "Entity noise is 14.29 (100 − span F1; asked: 90)" in result.out
    assert "not the 90 asked for" in result.err
    result = run("corrupt", gold, "--noise", "swap:PER:LOC", "--level", "1", "--out", out)
    assert "75.00% of tokens are wrong (expected: 75.00%)" in result.out


def test_digit_labels_stay_names(run, tmp_path):
    gold, out = tmp_path / "gold.csv", tmp_path / "noisy.csv"
    gold.write_text("text,label\none two,7\nthree four,30\nfive six,007\n")
    nf.corrupt(gold, noise="swap:7:30", level=1, out=out)
    assert out.read_text() == "text,label\none two,30\nthree four,7\nfive six,007\n"
    assert run("score", gold, out, "--json").json["label_noise"] == pytest.approx(200 / 3)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--noise", "uni", "--level", "30"], "fraction from 0 to 1"),
        (["--noise", "uni", "--level", "much"], "--level"),
        (["--noise", "misssed", "--level", "0.1"], "neither a noise name nor a file"),
        (["--noise", "missed+tpye", "--level", "0.1"], "no kind of error"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(run, tmp_path, flags, cause):
    result = run("corrupt", DEV, *flags, "--out", tmp_path / "out.conll")
    assert result.status == 2
    assert cause in result.err.splitlines()[-1]
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_overwritten(run, tmp_path):
    gold = write(tmp_path / "gold.tsv", "B-PER O")
    before = gold.read_bytes()
    assert run("corrupt", gold, "--noise", "uni", "--level", "1", "--out", gold).status == 2
    assert run("score", gold, gold, "--matrix", gold).status == 2
    assert gold.read_bytes() == before


def test_neither_imports_torch(tmp_path):
    script = (
        "import sys, noiseperf as nf; gold, out = sys.argv[1:]\n"
        "nf.corrupt(gold, noise='realistic', level=0.2, out=out); print(nf.score(gold, out))\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, DEV, tmp_path / "out.conll"], check=True)


def test_one_file_with_true_and_predicted_tags(run, tmp_path):
    (path := tmp_path / "out.txt").write_text(
        "Ann N B-NP B-PER B-PER\nin P O O O\nRio N B-NP B-LOC O\n"
    )
    for flags in ([], ["--label-column", "4", "--predicted-column", "5"]):
        result = run("score", path, *flags, "--json").json
        assert (result["precision"], result["recall"]) == (100, 50)
    assert "compared with itself" in run("score", path, path, "--label-column", "5").err
    assert "--predicted-column" in run("score", DEV).err


def test_many_classes_print_the_worst_and_keep_the_rest_for_json():
    gold = [f"c{n}" for n in range(500)] * 2
    result = nf.score(gold, [*gold[:-1], "c7"])
    assert len(str(result)) < 3000 and "0.500  c499 → c7" in str(result)
    assert {line.split()[0] for line in str(result).splitlines()[1:3]} == {"c499", "c7"}
    assert len(result.to_dict()["classes"]) == 500


def test_folders_are_scored_split_by_split(tmp_path, run):
    gold, noisy = shipped("sample"), tmp_path / "noisy"
    for name in ("train.conll", "dev.conll"):
        nf.corrupt(gold / name, noise="uni", level=0.1, out=noisy / name)
    apart = [nf.score(gold / name, noisy / name) for name in ("train.conll", "dev.conll")]
    result = run("score", gold, noisy, "--json")
    assert "test is not in both folders" in result.err
    assert result.json["correct"] == sum(each.overall.correct for each in apart)
    assert [split["f1"] for split in result.json["splits"].values()] == [x.f1 for x in apart]
    assert nf.score(gold / "dev.conll", noisy).f1 == apart[1].f1
    assert "no split in common" in run("score", gold / "test.conll", noisy).err
