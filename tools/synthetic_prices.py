"""Writes examples/data/synthetic_prices.csv: invented prices with fat-tailed, correlated returns.

No market data goes into it. Run from the repository's root: python3 tools/synthetic_prices.py
"""

from pathlib import Path

import numpy as np

OUTPUT = Path(__file__).resolve().parents[1] / "examples" / "data" / "synthetic_prices.csv"
DAYS = 500
FREEDOM = 4
ASSETS = ("equities", "technology", "bonds", "gold")
DAILY_VOLATILITY = np.array([0.011, 0.018, 0.004, 0.009])
CORRELATION = np.array(
    [
        [1.0, 0.8, -0.3, 0.1],
        [0.8, 1.0, -0.2, 0.0],
        [-0.3, -0.2, 1.0, 0.3],
        [0.1, 0.0, 0.3, 1.0],
    ]
)


def main() -> None:
    rng = np.random.default_rng(3)
    normal = rng.standard_normal((DAYS, len(ASSETS))) @ np.linalg.cholesky(CORRELATION).T
    student = normal * np.sqrt((FREEDOM - 2) / rng.chisquare(FREEDOM, (DAYS, 1)))
    returns = np.vstack([np.zeros(len(ASSETS)), student * DAILY_VOLATILITY])
    prices = 100 * np.cumprod(1 + returns, axis=0)
    np.savetxt(OUTPUT, prices, fmt="%.2f", delimiter=",", header=",".join(ASSETS), comments="")


if __name__ == "__main__":
    main()
