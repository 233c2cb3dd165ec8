"""A fitted tree and what follows from it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..errors import require_share
from .kernels import log_marginals
from .profiles import Categories, Profiles, encode
from .shrinkage import shrink


class Tree:
    """A tree with a Dirichlet posterior in each node, made by ``grow`` or ``optimal``.

    Attributes:
        nodes: One row per node, depth first. The root is 1, and the children of node k are 2k
            and 2k + 1. The columns are ``depth``, ``rule`` (the step into the node), ``path``,
            ``split`` and ``gain`` (both missing at leaves), ``n_profiles``, ``n_records`` and
            ``log_marginal``.
        counts: The pooled counts of each node.
        probabilities: The posterior mean probabilities of each node.
    """

    def __init__(self, table: Profiles, predictor: np.ndarray, second: np.ndarray) -> None:
        self._table, self._predictor, self._second = table, predictor, second
        numbers, members = zip(*self._walk(table.codes), strict=True)
        index = pd.Index(numbers, name="node")
        pooled = np.array([table.counts[rows].sum(axis=0) for rows in members])
        score = dict(zip(numbers, log_marginals(pooled, table.alpha), strict=True))

        names = list(table.levels)
        rules, paths = {1: "root"}, {1: "root"}
        for k, rows in zip(numbers, members, strict=True):
            if k > 1:
                asked = names[predictor[index.get_loc(k // 2)]]
                levels = table.levels[asked][np.unique(table.codes[rows, names.index(asked)])]
                rules[k] = f"{asked}={','.join(map(str, levels))}"
                paths[k] = rules[k] if k < 4 else f"{paths[k // 2]}/{rules[k]}"

        self.counts = pd.DataFrame(pooled.astype(np.int64), index, table.categories)
        self.probabilities = pd.DataFrame(table.smooth(pooled), index, table.categories)
        self.nodes = pd.DataFrame(
            {
                "depth": [k.bit_length() - 1 for k in numbers],
                "rule": list(rules.values()),
                "path": list(paths.values()),
                "split": [names[j] if j >= 0 else None for j in predictor],
                "gain": [
                    score[2 * k] + score[2 * k + 1] - score[k] if 2 * k in score else np.nan
                    for k in numbers
                ],
                "n_profiles": [len(rows) for rows in members],
                "n_records": self.counts.sum(axis=1).to_numpy(),
                "log_marginal": list(score.values()),
            },
            index,
        )

    def __repr__(self) -> str:
        return (
            f"Tree(leaves={len(self.leaves)}, depth={self.nodes['depth'].max()}, "
            f"log_marginal={self.log_marginal:.2f})"
        )

    @property
    def leaves(self) -> pd.DataFrame:
        """The rows of ``nodes`` that are leaves."""
        return self.nodes[self._predictor < 0]

    @property
    def log_marginal(self) -> float:
        """The log marginal likelihood of the whole tree, which is the sum over its leaves."""
        return float(self.leaves["log_marginal"].sum())

    def importance(self) -> pd.Series:
        """The gains of each predictor's splits, added up."""
        gains = self.nodes["gain"].to_numpy()
        totals = [gains[self._predictor == j].sum() for j in range(len(self._table.levels))]
        return pd.Series(totals, self._table.names, name="gain")

    def leaf(self, predictors: pd.DataFrame) -> pd.Series:
        """The number of the leaf that each row falls in."""
        positions = self._locate(encode(predictors, self._table.levels))
        return pd.Series(self.nodes.index[positions], predictors.index)

    def predict(self, predictors: pd.DataFrame) -> pd.DataFrame:
        """The category probabilities of the leaf that each row falls in."""
        return self.probabilities.loc[self.leaf(predictors)].set_axis(predictors.index)

    def leaf_risk(self, categories: Categories) -> pd.Series:
        """Each leaf's probability of an event, given as a column of the counts or a list."""
        return self.probabilities.loc[self.leaves.index] @ self._table.select(categories)

    def risk(self, categories: Categories, *, level: float = 0.95) -> pd.DataFrame:
        """Each profile's own probability of an event, with an interval.

        A leaf pools profiles that may differ. Here each profile is shrunk toward its leaf, with
        a concentration learned from the counts. The confidence interval leans toward the leaf
        but does not rely on it, so on average over profiles it covers whether or not the truth is
        a tree. It is conservative for a profile with very few events, and is (0, 1) for one with
        no counts.

        Args:
            categories: The column of the counts, or the list of them, that makes up the event.
            level: The coverage of each interval.

        Returns:
            The posterior ``mean`` and ``sd`` and the confidence limits ``lower`` and ``upper``,
            for each row that the tree was fitted to.
        """
        require_share(level, "level")
        table = self._table
        # Rows with the same predictors are one profile, and share one risk.
        codes, profile = np.unique(table.codes, axis=0, return_inverse=True)
        profile = profile.ravel()
        events = np.bincount(profile, table.counts @ table.select(categories))
        trials = np.bincount(profile, table.counts.sum(axis=1))
        risks = pd.DataFrame(shrink(events, trials, self._locate(codes), level))
        return risks.iloc[profile].set_axis(table.index)

    def _walk(self, codes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each node's number and the rows that reach it, depth first."""
        pending = [(1, np.arange(len(codes)))]
        for j, second in zip(self._predictor, self._second, strict=True):
            number, rows = pending.pop()
            yield number, rows
            if j >= 0:
                goes_second = second[codes[rows, j]]
                pending += [(2 * number + 1, rows[goes_second]), (2 * number, rows[~goes_second])]

    def _locate(self, codes: np.ndarray) -> np.ndarray:
        """The position in ``nodes`` of the last node that each row reaches."""
        positions = np.empty(len(codes), dtype=np.int64)
        for position, (_, rows) in enumerate(self._walk(codes)):
            positions[rows] = position
        return positions
