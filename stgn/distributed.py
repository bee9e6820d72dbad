"""Keeping per-sample state the same on every rank."""

import torch
from torch import Tensor, distributed


def world_size() -> int:
    running = distributed.is_available() and distributed.is_initialized()
    return distributed.get_world_size() if running else 1


def rank() -> int:
    return distributed.get_rank() if world_size() > 1 else 0


def gather_distinct(ids: Tensor, *columns: Tensor) -> list[Tensor]:
    """The rows of all ranks, in order of id. Of a repeated id, the lowest rank's row is kept."""
    counts = [ids.new_zeros(1) for _ in range(world_size())]
    distributed.all_gather(counts, ids.new_tensor([len(ids)]))
    sizes = [int(count) for count in counts]
    gathered = [_gather(column, sizes) for column in (ids, *columns)]
    ordered, order = gathered[0].sort(stable=True)
    first = torch.ones_like(ordered, dtype=torch.bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return [column[order[first]] for column in gathered]


def _gather(rows: Tensor, sizes: list[int]) -> Tensor:
    """all_gather needs equal shapes, so pad and cut again."""
    padded = rows.new_zeros(max(*sizes, 1), *rows.shape[1:])
    padded[: len(rows)] = rows
    parts = [torch.empty_like(padded) for _ in sizes]
    distributed.all_gather(parts, padded)
    return torch.cat([part[:size] for part, size in zip(parts, sizes, strict=True)])
