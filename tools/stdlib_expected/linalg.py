"""Factorisations from LAPACK and transforms from pocketfft, through NumPy and SciPy."""

import numpy as np
import numpy.typing as npt
import scipy.linalg

from .constants import Constants


def balanced(matrix: npt.NDArray[np.float64]) -> npt.NDArray[np.float64]:
    """The rows and then the columns scaled by powers of two to a greatest magnitude in [1, 2)."""
    for axis in (1, 0):
        _, exponents = np.frexp(np.abs(matrix).max(axis=axis, keepdims=True))
        matrix = np.ldexp(matrix, 1 - exponents)
    return matrix


def define(out: Constants) -> None:
    a, b = out.sample("A", 5, 5), out.sample("B", 5, 2)
    order, lower, upper = scipy.linalg.lu(balanced(a), p_indices=True)
    out.add("LU", lower - np.eye(5) + upper)
    out.add("ORDER", np.argsort(order))
    out.add("SOLVED", np.linalg.solve(a, b))
    out.add("INVERSE", np.linalg.inv(a))
    out.add("DET", np.linalg.det(a))
    out.add("LOWER_SOLVED", scipy.linalg.solve_triangular(a, b, lower=True))
    out.add("UPPER_SOLVED", scipy.linalg.solve_triangular(a, b))

    out.add("HILBERT_RCOND", 1 / np.linalg.cond(balanced(scipy.linalg.hilbert(6)), 1))

    positive = a @ a.T + np.eye(5)
    out.add("POSITIVE", positive)
    out.add("CHOLESKY", np.linalg.cholesky(positive))
    out.add("POSITIVE_SOLVED", np.linalg.solve(positive, b))

    tall, y = out.sample("TALL", 6, 3), out.sample("Y", 6)
    q, r = np.linalg.qr(tall)
    out.add("Q", q)
    out.add("R", r)
    out.add("FIT", np.linalg.lstsq(tall, y)[0])
    out.add("VECTOR_NORMS", [np.linalg.norm(y, p) for p in (2, 1, np.inf)])
    out.add("MATRIX_NORMS", [np.linalg.norm(tall), np.linalg.norm(tall, 1), np.linalg.norm(tall, np.inf)])
    out.add("CROSS", np.cross(y[:3], y[3:]))

    for length in (2, 7, 12, 32):
        signal = out.sample(f"SIGNAL_{length}", 2, length)
        spectrum = np.fft.fft(signal[0] + 1j * signal[1])
        out.add(f"SPECTRUM_{length}", [spectrum.real, spectrum.imag])
    half = np.fft.rfft(y)
    out.add("HALF_SPECTRUM", [half.real, half.imag])
