import pytest

from noiseperf.errors import InputError
from noiseperf.store.outputs import Outputs


def write(paths, text="ours", command="study", **options):
    with Outputs(command, paths, **options).writing():
        for path in paths:
            path.write_text(text)


def test_only_unchanged_files_of_the_same_command_are_replaced(tmp_path):
    table = tmp_path / "run" / "suspects.csv"
    write([table])
    write([table], "again")
    with pytest.raises(InputError, match="not from this command"):
        write([table], command="compare")
    table.write_text("annotated")
    with pytest.raises(InputError, match="changed after it was written"):
        write([table])
    assert table.read_text() == "annotated"
    write([table], force=True)
    assert table.read_text() == "ours"


def test_a_moved_folder_is_still_known(tmp_path):
    write([tmp_path / "a" / "curves.csv"])
    (tmp_path / "a").rename(tmp_path / "b")
    write([tmp_path / "b" / "curves.csv"], "again")
    assert (tmp_path / "b" / "curves.csv").read_text() == "again"


def test_force_spares_an_input(tmp_path):
    write([path := tmp_path / "matrix.csv"])
    with pytest.raises(InputError, match="is an input"):
        write([path], inputs=[path], force=True)


def test_an_edit_during_the_run_is_kept(tmp_path):
    write([path := tmp_path / "matrix.csv"])
    outputs = Outputs("study", [path])
    path.write_text("edited meanwhile")
    with pytest.raises(InputError, match="changed"), outputs.writing():
        path.write_text("ours")


def test_a_failed_run_leaves_no_old_report_and_can_run_again(tmp_path):
    table, report = paths = [tmp_path / "curves.csv", tmp_path / "report.html"]
    write(paths)
    with pytest.raises(KeyboardInterrupt), Outputs("study", paths).writing():
        table.write_text("newer")
        raise KeyboardInterrupt
    assert not report.exists()
    write(paths)
    assert report.read_text() == "ours"


def test_a_failed_forced_run_does_not_claim_the_users_file(tmp_path):
    (path := tmp_path / "matrix.csv").write_text("theirs")
    with pytest.raises(OSError), Outputs("study", [path], force=True).writing():
        raise OSError
    with pytest.raises(InputError, match="would be lost"):
        write([path])


def test_a_first_release_folder_gives_up_only_the_files_of_that_release(tmp_path):
    for name in ("journal.jsonl", "epochs.csv", "table.tex"):
        (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=r"table\.tex is not from this command"):
        write([tmp_path / "epochs.csv", tmp_path / "table.tex"], command="compare")
    write([tmp_path / "epochs.csv"], command="compare")
    assert (tmp_path / "epochs.csv").read_text() == "ours"


def test_an_unknown_plot_format_is_refused(tmp_path, run):
    result = run("study", "--out", tmp_path / "out", "--plot-format", "jpeg")
    assert "give png, svg or pdf" in result.err
    assert not (tmp_path / "out").exists()
