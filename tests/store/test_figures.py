import pytest
from matplotlib import font_manager

from noiseperf.report.figures import Plot, wrapped


def plot_of(text):
    figure = Plot(figsize=(1, 1))
    return figure, figure.text(0, 0, text)


@pytest.mark.filterwarnings("error")
def test_a_picture_borrows_a_font_that_has_the_characters(tmp_path):
    figure, text = plot_of("\N{MATHEMATICAL BOLD FRAKTUR CAPITAL A}")  # in matplotlib's STIX fonts
    figure.savefig(tmp_path / "plot.png")
    font = font_manager.get_font(font_manager.findfont(text.get_fontfamily()[-1]))
    assert font.get_char_index(ord(text.get_text()))


@pytest.mark.filterwarnings("error")
def test_characters_that_no_font_has_get_one_note(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("noiseperf.report.figures._installed", list)
    plot_of("体育")[0].savefig(tmp_path / "plot.png")
    assert caplog.text.count("No installed font has 体育") == 1


def test_a_pdf_holds_truetype_fonts(tmp_path):
    plot_of("level ε")[0].savefig(tmp_path / "plot.pdf")
    content = (tmp_path / "plot.pdf").read_bytes()
    assert b"/FontFile2" in content
    assert b"/Type3" not in content


def test_names_are_wrapped_and_keep_the_end_that_tells_them_apart():
    name = "customer_service/refund_not_received"
    assert wrapped(name, 20) == "customer_service/\nrefund_not_received"
    assert wrapped(f"{name * 20} 1", 20) != wrapped(f"{name * 20} 2", 20)
    assert wrapped(name * 20, 20).count("\n") == 3
    assert wrapped("a\x00b", 20) == "a b"
