"""Functional principal components for sparse, irregular series."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from ..errors import InputError, require_count, require_share

GRID_POINTS = 51
FEWEST_SERIES = 50


class PACE(BaseEstimator):
    """Principal analysis by conditional expectation (Yao, Müller and Wang, 2005).

    No series is long enough to be smoothed alone, so the mean and covariance are smoothed from
    all of them pooled. A series' scores are their conditional expectations given its few values.
    Times are rounded to a grid of 51 points.

    Args:
        components: The most components to keep. Fewer are kept if fewer have any variance.
        bandwidth: The SD of the Gaussian kernel of the local linear smoothers, as a share of
            the range of times.

    Attributes:
        grid_: The times at which curves are held.
        mean_: The mean curve.
        components_: One orthonormal curve per row.
        variances_: The variance of each component's scores.
        noise_variance_: The variance of a single measurement's error. It is what the smoothed
            covariance leaves over, so it is rough, and runs high when the error is small.
    """

    def __init__(self, components: int = 3, bandwidth: float = 0.05) -> None:
        self.components = components
        self.bandwidth = bandwidth

    def fit(self, series: ArrayLike, times: ArrayLike, values: ArrayLike) -> "PACE":
        """Learn the curves from one entry per measurement: its series' id, time and value."""
        require_count(self.components, "components", 1, GRID_POINTS)
        require_share(self.bandwidth, "bandwidth")
        _, row, times, values = _measurements(series, times, values)
        if not can_fit(row, times, values):
            raise InputError(
                f"PACE needs {FEWEST_SERIES} series with two or more measurements, and times and "
                "values that vary. Pool more series, or use plain summaries."
            )
        self.grid_ = np.linspace(times.min(), times.max(), GRID_POINTS)
        cell = self._cell(times)
        counts = np.bincount(cell, minlength=GRID_POINTS)
        self.mean_ = self._smooth_curve(np.bincount(cell, values, GRID_POINTS), counts)

        residuals = values - self.mean_[cell]
        squares = np.bincount(cell, residuals**2, GRID_POINTS)
        sums, visits = _by_cell(row, cell, residuals), _by_cell(row, cell, np.ones(len(row)))
        # A measurement times itself includes its error, so those products are taken out.
        products = (sums.T @ sums).toarray() - np.diag(squares)
        pairs = (visits.T @ visits).toarray() - np.diag(counts)
        covariance = self._smooth_surface(products, pairs)
        excess = (squares.sum() - counts @ np.diag(covariance)) / len(row)
        self.noise_variance_ = max(excess, 0.01 * values.var())

        widths = np.full(GRID_POINTS, self.grid_[1] - self.grid_[0])
        widths[[0, -1]] /= 2
        root = np.sqrt(widths)
        variances, vectors = np.linalg.eigh(root[:, None] * covariance * root)
        keep = np.flatnonzero(variances > 1e-9 * np.abs(variances).max())[::-1][: self.components]
        curves = vectors.T[keep] / root
        self.components_ = curves * np.where(curves @ widths < 0, -1, 1)[:, None]
        self.variances_ = variances[keep]
        return self

    def transform(self, series: ArrayLike, times: ArrayLike, values: ArrayLike) -> pd.DataFrame:
        """Scores, one row per series id. A time beyond the grid counts as the nearest end."""
        check_is_fitted(self)
        ids, row, times, values = _measurements(series, times, values)
        cell, curves = self._cell(times), self.components_.T
        size = len(self.variances_)
        outer = (curves[:, :, None] * curves[:, None, :]).reshape(GRID_POINTS, size**2)
        gram = (_by_cell(row, cell, np.ones(len(row))) @ outer).reshape(len(ids), size, size)
        projected = _by_cell(row, cell, values - self.mean_[cell]) @ curves
        shrinkage = np.diag(self.noise_variance_ / self.variances_)
        scores = np.linalg.solve(gram + shrinkage, projected[:, :, None])[:, :, 0]
        return pd.DataFrame(scores, ids, range(1, size + 1))

    def _cell(self, times: np.ndarray) -> np.ndarray:
        position = np.interp(times, self.grid_[[0, -1]], [0, GRID_POINTS - 1])
        return np.rint(position).astype(int)

    def _kernel_powers(self) -> list[np.ndarray]:
        """Kernel weights between grid points, times their distance to the powers 0, 1 and 2."""
        unit = np.linspace(0, 1, GRID_POINTS)
        distance = (unit - unit[:, None]) / self.bandwidth
        # The floor lets a stretch with no data borrow from afar.
        kernel = np.exp(-(distance**2) / 2) + 1e-12
        return [kernel * distance**power for power in range(3)]

    def _smooth_curve(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        k = self._kernel_powers()
        gram = [[k[a + b] @ counts for b in (0, 1)] for a in (0, 1)]
        return _local_intercepts(np.array(gram), np.array([k[a] @ sums for a in (0, 1)]))

    def _smooth_surface(self, sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
        k, terms = self._kernel_powers(), [(0, 0), (1, 0), (0, 1)]
        gram = [[k[a + c] @ counts @ k[b + d].T for c, d in terms] for a, b in terms]
        return _local_intercepts(np.array(gram), np.array([k[a] @ sums @ k[b].T for a, b in terms]))


def can_fit(row: np.ndarray, times: np.ndarray, values: np.ndarray) -> bool:
    """Whether measurements, their series numbered from 0, are enough to estimate a covariance."""
    repeated = np.count_nonzero(np.bincount(row) > 1)
    return bool(repeated >= FEWEST_SERIES and np.ptp(times) > 0 and np.ptp(values) > 0)


def _local_intercepts(gram: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """Solve each grid point's normal equations. A little ridge steadies slopes that lack data."""
    for slope in range(1, len(gram)):
        gram[slope, slope] += 1e-3 * gram[0, 0]
    solution = np.linalg.solve(
        np.moveaxis(gram, (0, 1), (-2, -1)), np.moveaxis(moments, 0, -1)[..., None]
    )
    return solution[..., 0, 0]


def _by_cell(row: np.ndarray, cell: np.ndarray, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values, (row, cell)), shape=(row.max(initial=-1) + 1, GRID_POINTS))


def _measurements(
    series: ArrayLike, times: ArrayLike, values: ArrayLike
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    row, ids = pd.factorize(np.asarray(series), sort=True)
    when, measured = np.asarray(times, float), np.asarray(values, float)
    if not row.shape == when.shape == measured.shape:
        raise InputError("series, times and values must have one entry each per measurement.")
    if (row < 0).any() or not np.isfinite(when + measured).all():
        raise InputError("series, times or values has missing entries. Drop those measurements.")
    return ids, row, when, measured
