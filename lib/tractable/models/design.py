"""From a formula and a table to a checked design matrix."""

import warnings
from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import DataMismatchWarning, FormulaicError
from formulaic.formula import SimpleFormula

from ..arrays import Array
from ..errors import InputError, require_columns, some
from .columns import numbers, refuse_rows

MAX_TERMS = 500
# What the US Census Bureau's data service gives in place of an estimate that it does not have.
_CENSUS_CODES = [-111_111_111 * digit for digit in (2, 3, 5, 6, 8, 9)]
_EXAMPLE = 'A formula looks like "cases ~ poverty + C(region)".'


def parse(formula: str) -> tuple[str, SimpleFormula]:
    """The outcome's column and the right-hand side. Parsing evaluates nothing."""
    try:
        parsed = formulaic.Formula(formula)
    except (FormulaicError, SyntaxError) as error:
        raise InputError(f"Cannot read the formula {formula!r}: {error}\n{_EXAMPLE}") from error
    left, right = getattr(parsed, "lhs", None), getattr(parsed, "rhs", None)
    if not isinstance(left, SimpleFormula) or not isinstance(right, SimpleFormula):
        raise InputError(f"Cannot use {formula!r}. {_EXAMPLE} Random effects go in effects=.")
    factors = [factor for term in left for factor in term.factors]
    if len(factors) != 1 or factors[0].eval_method.value != "lookup":
        raise InputError(f"The left of {formula!r} must be the name of one column. {_EXAMPLE}")
    if any(factor.expr.startswith("offset(") for term in right for factor in term.factors):
        raise InputError("Give the exposure as exposure=, on its natural scale, not as offset().")
    return factors[0].expr, right


class Design:
    """The covariates that a formula makes from a table.

    Attributes:
        terms: The names of the coefficients.
        matrix: One row per row of the table and one column per term.
        columns: The table's columns that the formula uses.
    """

    def __init__(self, right: SimpleFormula, table: pd.DataFrame, ids: list[str]) -> None:
        self.ids = ids
        self._check_kinds(right, table)
        built = self._evaluate(right, table)
        self.spec = built.model_spec
        self.terms = list(self.spec.column_names)
        self.columns = sorted(name for name in self.spec.required_variables if name in table)
        if not 0 < len(self.terms) <= MAX_TERMS:
            raise InputError(
                f"The formula has {len(self.terms):,} terms; it needs from 1 to {MAX_TERMS}. "
                "For a column with many levels use tr.IID(column)."
            )
        self.matrix = _without_rounding(self._checked(built, table), self.terms)
        self.numeric = [name for name in self.columns if table[name].dtype.kind in "biuf"]

    def for_rows(self, table: pd.DataFrame) -> Array:
        """The same terms for other rows, with the levels, centers and knots of the fitted ones."""
        require_columns(table, self.columns)
        table = table.assign(
            **{
                name: numbers(table, name)
                for name in self.numeric
                if table[name].dtype.kind not in "biuf"
            }
        )
        return self._checked(self._evaluate(self.spec, table), table)

    def _check_kinds(self, right: SimpleFormula, table: pd.DataFrame) -> None:
        """Stop a column from turning into hundreds of indicators by accident."""
        for factor in (factor for term in right for factor in term.factors):
            bare = factor.eval_method.value == "lookup"
            if bare:
                require_columns(table, [factor.expr])
            name = factor.expr if bare else factor.expr.removeprefix("C(").removesuffix(")")
            if name not in table or (bare and table[name].dtype.kind in "biuf"):
                continue
            if bare and table[name].dtype.kind in "mM":
                raise InputError(f"Column {name!r} holds times. Use a number, or C({name}).")
            levels = pd.Series(table[name].dropna().unique()).astype(str)
            numeric = levels.str.fullmatch(r"\s*[-+<>$]?[\d.,\s]*\d([eE][-+]?\d+)?\s*%?\s*")
            if bare and numeric.mean() > 0.5 and table[name].dtype != "category":
                raise InputError(
                    f"Column {name!r} holds numbers stored as text, such as "
                    f"{some([*levels[~numeric], *levels[numeric]], 3)}. Convert it to numbers, or "
                    f"write C({name}) to treat it as categories."
                )
            if len(levels) > MAX_TERMS:
                raise InputError(
                    f"Column {name!r} has {len(levels):,} levels, and a formula may have "
                    f"{MAX_TERMS} terms. Use tr.IID({name!r}) instead."
                )

    def _evaluate(self, recipe: Any, table: pd.DataFrame) -> Any:
        plain = pd.DataFrame(table).reset_index(drop=True)
        for name in sorted(name for name in recipe.required_variables if name in table):
            require_columns(table, [name])
            self._refuse(table[name].isna().to_numpy(), table, f"Covariate {name!r} is missing")
            if pd.api.types.is_numeric_dtype(table[name]):
                coded = np.isin(table[name].to_numpy(float), _CENSUS_CODES)
                problem = f"Covariate {name!r} holds a census code for a missing value"
                self._refuse(coded, table, problem)
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("error", DataMismatchWarning)
                return recipe.get_model_matrix(plain, context={}, na_action="ignore")
        except DataMismatchWarning as error:
            unseen = str(error).partition("{")[2].partition("}")[0]
            raise InputError(f"A covariate has levels that were not fitted: {unseen}.") from error
        except (FormulaicError, TypeError, ValueError) as error:
            raise InputError(f"Cannot evaluate the formula on this table. {error}") from error

    def _checked(self, built: Any, table: pd.DataFrame) -> Array:
        matrix = built.to_numpy(float)
        for term, bad in zip(self.terms, ~np.isfinite(matrix).T, strict=True):
            self._refuse(bad, table, f"Covariate {term!r} is missing or infinite")
        return matrix

    def _refuse(self, bad: Array, table: pd.DataFrame, problem: str) -> None:
        if bad.any():
            named = [f" for {c} {some(table[c][bad].unique())}" for c in self.ids[:1] if c in table]
            remedy = "Fill it in, or take it out of the formula; no row is dropped silently."
            refuse_rows(bad, table, problem + "".join(named), remedy)


def _without_rounding(matrix: Array, terms: list[str]) -> Array:
    """Make constant any column that varies by rounding error alone, such as a sum of shares.

    Its default prior would otherwise scale that error up into a covariate.
    """
    low, high = matrix.min(axis=0), matrix.max(axis=0)
    size = np.maximum(-low, high)
    if (extreme := (size > 1e100) | ((size > 0) & (size < 1e-100))).any():
        raise InputError(
            f"Covariate {some(np.array(terms)[extreme])} is too large or too small to compute "
            "with. Change its units."
        )
    rounding = (low < high) & (high - low < 1e-12 * size)
    return np.where(rounding, high, matrix) if rounding.any() else matrix


def require_full_rank(centered: Array, terms: list[str]) -> None:
    """Raise, naming the terms, if some combination of the columns is zero."""
    gram = centered.T @ centered
    lengths = np.sqrt(np.diag(gram))
    if not lengths.all():
        raise InputError(
            f"The design is rank deficient: {some(np.array(terms)[lengths == 0])} is constant in "
            "the rows with an outcome, so its effect cannot be estimated. Remove it."
        )
    values, vectors = np.linalg.eigh(gram / np.outer(lengths, lengths))
    involved = np.abs(vectors[:, values < 1e-11]).max(axis=1, initial=0) > 1e-4
    if involved.any():
        raise InputError(
            f"The design is rank deficient: the terms {some(np.array(terms)[involved], 10)} are "
            "collinear, so their effects cannot be told apart. Remove one of them."
        )
