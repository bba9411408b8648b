"""Activations that a compiled loop can vectorise. The C library's are scalar."""

import numpy as np

from parser.kernels.compiling import fast_kernel


@fast_kernel
def tanh(x: float) -> float:
    """Within 1e-5, from the first nine terms of Lambert's continued fraction."""
    f = np.float32
    y = min(max(f(x), f(-6.3)), f(6.3))
    s = y * y
    above = f(34459425) + s * (f(4729725) + s * (f(135135) + s * (f(990) + s)))
    below = f(34459425) + s * (f(16216200) + s * (f(945945) + s * (f(13860) + s * f(45))))
    return y * above / below  # type: ignore[return-value]
