"""Limited-memory BFGS (Nocedal and Wright, algorithm 7.4) in single precision.

SciPy's takes longer over its bounds and its doubles than the loss itself takes here.
"""

from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]

MEMORY = 6
HALVINGS = 12


def minimise(
    loss: Callable[[Vector], tuple[float, Vector]], curvatures: Vector, steps: int
) -> Vector:
    """From zero. `loss` gives its value and gradient, and is convex.

    `curvatures` guess its second derivative along each axis, which speeds the descent.
    """
    point = np.zeros_like(curvatures)
    value, gradient = loss(point)
    history: deque[tuple[Vector, Vector, float]] = deque(maxlen=MEMORY)
    for _ in range(steps):
        step = _direction(gradient, curvatures, history)
        for _ in range(HALVINGS):
            new_value, new_gradient = loss(point + step)
            if new_value <= value + 1e-4 * float(gradient @ step):
                break
            step /= 3
        else:
            break
        change = new_gradient - gradient
        if (curvature := float(change @ step)) <= 1e-10:
            break
        history.append((step, change, curvature))
        point, value, gradient = point + step, new_value, new_gradient
    return point


def _direction(
    gradient: Vector, curvatures: Vector, history: deque[tuple[Vector, Vector, float]]
) -> Vector:
    if not history:
        return -gradient / curvatures / 10
    direction, shares = -gradient, []
    for step, change, curvature in reversed(history):
        shares.append(float(step @ direction) / curvature)
        direction -= shares[-1] * change
    _, change, curvature = history[-1]
    direction *= curvature / float(change @ (change / curvatures)) / curvatures
    for step, change, curvature in history:
        direction += (shares.pop() - float(change @ direction) / curvature) * step
    return direction
