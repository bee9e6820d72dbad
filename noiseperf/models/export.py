"""A saved network as an ONNX graph, with what `training/standalone.py` needs to feed it.

A graph reads one sentence, text or row of pieces. Its `logits` are those of `Architecture.build`.
"""

import logging
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper, parser
from torch import Tensor, nn

from noiseperf.formats.offsets import token_pattern
from noiseperf.models.lstm.saved import LEARNED, SavedLSTM
from noiseperf.models.words.sources import PieceTable, WordTable

if TYPE_CHECKING:
    from noiseperf.models.encoders.pieces import Pieces
    from noiseperf.models.encoders.saved import SavedEncoder

GRAPH, TOKENIZER, ARRAYS = "model.onnx", "tokenizer.json", "words.npz"
FROZEN = "encoder.onnx", "encoder-tokenizer.json"
GATES = [0, 3, 1, 2]  # ONNX has input, output, forget, cell; torch has input, forget, cell, output
LSTM = """
<ir_version: 8, opset_import: ["" : 17]>
bilstm (float[tokens, {width}] inputs{more}) => (float[units, {outputs}] logits) {{
    sequence = Unsqueeze(inputs, batch_axis)
    both = LSTM <direction = "bidirectional", hidden_size = {units}> (sequence, W, R, B)
    states = Flatten <axis = 1> (both)
    pooled = {pooling} (states)
    joined = Concat <axis = 1> (pooled{joined})
    logits = Gemm <transB = 1> (joined, head, bias)
}}
"""


def export_lstm(saved: SavedLSTM, folder: Path) -> dict[str, Any]:
    """Write the graph and the words' arrays, and return the rest as JSON values."""
    network, lexicon, source = saved.network, saved.architecture.lexicon, saved.source
    weights = {name: value.numpy() for name, value in network.state_dict().items()}

    def by_direction(name: str) -> np.ndarray:
        both = np.stack([weights[f"lstm.{name}_l0{side}"] for side in ("", "_reverse")])
        return both.reshape(2, 4, -1)[:, GATES].reshape(both.shape)

    constants = {
        "batch_axis": np.array([1]),
        "W": by_direction("weight_ih"),
        "R": by_direction("weight_hh"),
        "B": np.hstack([by_direction("bias_ih"), by_direction("bias_hh")]),
        "head": weights["head.weight"],
        "bias": weights["head.bias"],
    }
    # A tagger's states are among its inputs, and a classifier's come in beside the pooled words.
    beside = network.head.in_features - 2 * network.lstm.hidden_size
    text = LSTM.format(
        width=network.lstm.input_size,
        more=f", float[1, {beside}] embedding" if beside else "",
        joined=", embedding" if beside else "",
        outputs=network.head.out_features,
        units=network.lstm.hidden_size,
        pooling="ReduceMax <axes = [0]>" if network.pooled else "Identity",
    )
    graph = parser.parse_model(text)
    graph.graph.initializer.extend(numpy_helper.from_array(x, n) for n, x in constants.items())
    onnx.save(graph, folder / GRAPH)

    arrays, features = {"inputs": lexicon.vectors}, lexicon.features
    if source is None or features.reduction is None:
        arrays["learned"] = weights[LEARNED][lexicon.learned_rows]
    else:
        arrays |= features.reduction._asdict()
        table = source.table.astype(np.float16)  # an encoder lends its own in single precision
        arrays |= {"table": table, "usual_flags": np.asarray(features.usual_flags)}
    context = None
    if saved.encoder:
        arrays |= {"state_centre": weights["centre"], "state_scale": weights["scale"]}
        context = _export_rows(
            _States(saved.encoder.network), saved.encoder.pieces(), folder, FROZEN
        )
    np.savez(folder / ARRAYS, allow_pickle=False, **arrays)
    if isinstance(source, PieceTable):
        source.tokenizer.save(str(folder / TOKENIZER))
    return {
        "context": context,
        "digests": list(lexicon.rows),
        "casing": features.casing,
        "table_words": list(source.rows) if isinstance(source, WordTable) else None,
        "token_pattern": token_pattern().pattern,
    }


def export_encoder(saved: "SavedEncoder", folder: Path) -> dict[str, Any]:
    return _export_rows(_OneRow(saved.reader()), saved.pieces(), folder, (GRAPH, TOKENIZER))


def _export_rows(
    network: nn.Module, pieces: "Pieces", folder: Path, names: tuple[str, str]
) -> dict[str, Any]:
    """Write an encoder's graph and its tokenizer, and return how rows of pieces are made."""
    # It warns that torchvision is missing, which no text model needs.
    logging.getLogger("torch.onnx._internal.exporter._registration").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):  # the exporter's own deprecations
        program: Any = torch.onnx.export(
            network.eval(),
            (torch.tensor([pieces.tokenizer("a b c")["input_ids"]]),),
            input_names=["inputs"],
            output_names=["states" if names == FROZEN else "logits"],
            dynamic_shapes=[{1: "pieces"}],
            dynamo=True,
            verbose=False,
        )
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    program.save(folder / names[0], external_data=False)
    pieces.tokenizer.backend_tokenizer.save(str(folder / names[1]))
    settings = {name: getattr(pieces, name) for name in ("limit", "blank", "prefix", "recase")}
    return settings | dict(zip(("opening", "closing"), pieces.frame(), strict=True))


class _States(nn.Module):
    """A frozen encoder's state of each piece of a row."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor) -> Tensor:
        return self.network(inputs, torch.ones_like(inputs)).last_hidden_state[0]


class _OneRow(nn.Module):
    """Logits for each piece of a row or, from a classifier, for the row."""

    def __init__(self, reader: Any) -> None:
        super().__init__()
        self.reader = reader

    def forward(self, inputs: Tensor) -> Tensor:
        row = inputs[:, None]
        return self.reader.logits(row, torch.ones_like(row), torch.zeros_like(row)).flatten(0, -2)
