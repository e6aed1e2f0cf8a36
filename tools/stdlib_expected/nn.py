"""Neural network layers from their textbook definitions, in NumPy and SciPy."""

import numpy as np
import scipy.signal
import scipy.special
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from .constants import Constants, Floats


def define_activations(out: Constants) -> None:
    z = np.array([-80.0, -9.0, -3.0, -0.5, 0.0, 0.25, 2.0, 9.0, 80.0])
    out.add("Z", z)
    out.add("SIGMOID", scipy.special.expit(z))
    out.add("SILU", z * scipy.special.expit(z))
    out.add("GELU", z * scipy.special.ndtr(z))
    out.add("GELU_TANH", 0.5 * z * (1 + np.tanh(np.sqrt(2 / np.pi) * (z + 0.044715 * z**3))))


def define_rows(out: Constants) -> None:
    x, weight, bias = out.sample("X", 3, 5), out.sample("WEIGHT", 4, 5), out.sample("BIAS", 4)
    gain, shift = out.sample("GAIN", 5), out.sample("SHIFT", 5)
    labels = [4, 0, 2]
    out.add("LABELS", labels)
    out.add("LINEAR", x @ weight.T + bias)
    out.add("SOFTMAX", scipy.special.softmax(x, axis=1))
    out.add("LOG_SOFTMAX", scipy.special.log_softmax(x, axis=1))
    out.add("LOGSUMEXP", scipy.special.logsumexp(x, axis=1))
    out.add("CROSS_ENTROPY", -scipy.special.log_softmax(x, axis=1)[range(3), labels])
    out.add("LAYER_NORM", (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * gain + shift)
    out.add("RMS_NORM", x / np.sqrt((x * x).mean(1, keepdims=True) + 1e-5) * gain)

    def quantize(rows: Floats) -> tuple[Floats, Floats]:
        scales = np.abs(rows).max(1, keepdims=True).astype(np.float32) / np.float32(127)
        return np.rint(rows.astype(np.float32) / scales).astype(np.float64), scales.astype(np.float64)

    (x_values, x_scales), (weight_values, weight_scales) = quantize(x), quantize(weight)
    out.add("X_VALUES", x_values.astype(np.int8))
    out.add("X_SCALES", x_scales[:, 0])
    out.add("LINEAR_INT8", (x_values * x_scales) @ (weight_values * weight_scales).T + bias)


def define_images(out: Constants) -> None:
    images, filters = out.sample("IMAGES", 2, 2, 5, 4), out.sample("FILTERS", 2, 2, 3, 2)
    bias = out.sample("FILTER_BIAS", 2)
    for name, stride, padding in (("CONV", 1, 0), ("CONV_STRIDED", 2, 1)):
        padded = np.pad(images, [(0, 0), (0, 0), (padding, padding), (padding, padding)])
        maps = [[scipy.signal.correlate(image, f, "valid", "direct")[0] for f in filters] for image in padded]
        out.add(name, np.array(maps)[..., ::stride, ::stride] + bias[:, None, None])
    windows = sliding_window_view(images, (2, 2), (2, 3))
    out.add("MAX_POOL", windows[:, :, ::2, ::2].max((4, 5)))
    out.add("AVG_POOL", windows.mean((4, 5)))
    out.add("GLOBAL_POOL", images.mean((2, 3)))


def attend(q: Floats, k: Floats, v: Floats, mask: ArrayLike) -> Floats:
    k, v = (np.repeat(x, len(q) // len(x), axis=0) for x in (k, v))
    scores = np.einsum("hqd,hsd->hqs", q, k) / np.sqrt(q.shape[2])
    return np.asarray(scipy.special.softmax(np.where(mask, scores, -np.inf), axis=2) @ v)


def define_attention(out: Constants) -> None:
    q, k, v = out.sample("Q", 4, 3, 4), out.sample("K", 2, 5, 4), out.sample("V", 2, 5, 2)
    mask = np.array([[1, 0, 1, 0, 0], [0, 0, 0, 0, 1], [0, 1, 1, 1, 1]], bool)
    causal = np.tri(3, 5, 2, bool)
    out.add("MASK", mask)
    out.add("ATTENTION", attend(q[:2], k, v, True))
    out.add("MASKED", attend(q[:2], k, v, mask))
    out.add("CAUSAL", attend(q[:2], k, v, causal))
    out.add("GROUPED", attend(q, k, v, True))
    out.add("GROUPED_CAUSAL", attend(q, k, v, causal))

    x = q[:2]
    turn = np.exp(1j * np.outer(100_000 + np.arange(3), 10000.0 ** (-np.arange(0, 4, 2) / 4)))
    halves, pairs = (x[..., :2] + 1j * x[..., 2:]) * turn, (x[..., 0::2] + 1j * x[..., 1::2]) * turn
    out.add("ROTARY", np.concatenate([halves.real, halves.imag], axis=2))
    out.add("ROTARY_INTERLEAVED", np.stack([pairs.real, pairs.imag], axis=3).reshape(x.shape))


def define(out: Constants) -> None:
    define_activations(out)
    define_rows(out)
    define_images(out)
    define_attention(out)
