import ast
import subprocess
import sys
from pathlib import Path

import pytest

import noiseperf
import stgn

ROOT = Path(__file__).parents[1]
# Each imports only from those after it.
LAYERS = [
    *("cli", "workflows", "report", "estimation", "regression", "trials", "training", "noise"),
    *("corpus", "curves", "tables", "files", "errors"),
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_down_and_only_training_uses_torch():
    for path in (ROOT / "noiseperf").rglob("*.py"):
        layer = path.relative_to(ROOT).parts[1].removesuffix(".py")
        if layer.startswith("__"):
            continue
        for package, *rest in imports(path):
            if package == "noiseperf":
                assert rest[0] in LAYERS[LAYERS.index(layer) :], path
            assert package not in ("torch", "stgn", "transformers") or layer == "training", path


def test_stgn_knows_nothing_of_noiseperf():
    used = {names[0] for path in (ROOT / "stgn").rglob("*.py") for names in imports(path)}
    assert "torch" in used
    assert "noiseperf" not in used


@pytest.mark.parametrize("package", [noiseperf, stgn])
def test_every_exported_name_resolves(package):
    assert all(getattr(package, name) is not None for name in package.__all__)


def test_fitting_scoring_and_inverting_never_load_torch():
    script = """
import sys
from noiseperf import cli
from noiseperf.files import shipped
test = str(shipped("sample/test.conll"))
for command in (["fit", "conll2003"], ["score", test, test], ["estimate-noise", "--f1", "60"]):
    assert cli.run(cli.noiseperf, command) == 0
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)
