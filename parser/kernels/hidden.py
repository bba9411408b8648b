"""Dropout, and a hidden layer's norm, activation and dropout in one pass."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor

from parser.kernels.activations import tanh
from parser.kernels.compiling import fast_kernel

NORM_EPSILON = 1e-5
FUSED_ACTIVATIONS = ("relu", "tanh")


def dropout(x: Tensor, rate: float) -> Tensor:
    return _Dropout.apply(x, _seed(), rate)


def hidden_layer(x: Tensor, norm: bool, activation: str, rate: float) -> Tensor:
    """For [rows, width]. It draws the mask that `dropout` would."""
    return _Hidden.apply(x, norm, activation == "tanh", _seed() if rate else 0, float(rate))


def _seed() -> int:
    return int(torch.randint(2**32, ()))


class _Dropout(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, seed: int, rate: float) -> Tensor:
        ctx.mask = seed, rate
        return torch.from_numpy(_dropped(x.numpy().ravel(), seed, rate).reshape(x.shape))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return (
            torch.from_numpy(_dropped(gradient.numpy().ravel(), *ctx.mask).reshape(gradient.shape)),
            None,
            None,
        )


class _Hidden(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, norm: bool, is_tanh: bool, seed: int, rate: float) -> Tensor:
        inputs = x.numpy().copy()
        ctx.normed = (inputs, normalise(inputs)) if norm else None
        y, ctx.slopes = _activated(inputs.ravel(), is_tanh, seed, rate)
        return torch.from_numpy(y.reshape(x.shape))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        dx = np.multiply(gradient.numpy(), ctx.slopes.reshape(gradient.shape), order="C")
        if ctx.normed:
            _through_norm(dx, *ctx.normed)
        return torch.from_numpy(dx), None, None, None, None


@fast_kernel
def _mask(index: int, seed: int, rate: float) -> Any:
    """From a hash of the entry's place, so that no mask is stored."""
    u = np.uint32
    bits = u(u(u(index) * u(0x9E3779B1)) + u(seed))
    bits = u(u(bits ^ u(bits >> u(16))) * u(0x85EBCA6B))
    bits = u(u(bits ^ u(bits >> u(13))) * u(0xC2B2AE35))
    return np.float32(1 / (1 - rate)) if bits >= u(rate * 2**32) else np.float32(0)


@fast_kernel
def _dropped(x: np.ndarray, seed: int, rate: float) -> np.ndarray:
    y = np.empty_like(x)
    for i in range(len(x)):
        y[i] = x[i] * _mask(i, seed, rate)
    return y


@fast_kernel
def _activated(x: np.ndarray, is_tanh: bool, seed: int, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """The outputs, and their slopes."""
    y, slopes = np.empty_like(x), np.empty_like(x)
    for i in range(len(x) if is_tanh else 0):
        value, mask = tanh(x[i]), _mask(i, seed, rate)
        y[i], slopes[i] = mask * value, mask * (np.float32(1) - value * value)
    for i in range(0 if is_tanh else len(x)):
        slope = np.float32(x[i] > 0) * _mask(i, seed, rate)
        y[i], slopes[i] = slope * x[i], slope
    return y, slopes


@fast_kernel
def normalise(x: np.ndarray) -> np.ndarray:
    """Layer norm of each row, in place. Returns the rows' scales."""
    scales, width = np.empty(len(x), np.float32), x.shape[1]
    for row in range(len(x)):
        total, squares = np.float32(0), np.float32(0)
        for j in range(width):
            total += x[row, j]
        mean = total / np.float32(width)
        for j in range(width):
            squares += (x[row, j] - mean) * (x[row, j] - mean)
        scales[row] = scale = np.float32(1 / math.sqrt(squares / width + NORM_EPSILON))
        for j in range(width):
            x[row, j] = (x[row, j] - mean) * scale
    return scales


@fast_kernel
def _through_norm(dx: np.ndarray, normed: np.ndarray, scales: np.ndarray) -> None:
    width = dx.shape[1]
    for row in range(len(dx)):
        total, along = np.float32(0), np.float32(0)
        for j in range(width):
            total += dx[row, j]
            along += dx[row, j] * normed[row, j]
        total, along, scale = total / np.float32(width), along / np.float32(width), scales[row]
        for j in range(width):
            dx[row, j] = scale * (dx[row, j] - total - along * normed[row, j])
