"""The result of `hon fit`: a law for each target or class, and the columns that the laws take."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from hon_jax import formula as f
from hon_jax.core.errors import InputError
from hon_jax.core.formats import check_format
from hon_jax.core.types import Columns
from hon_jax.formula.tree import nodes
from hon_jax.models.base import Model
from hon_jax.models.inputs import Input, Record
from hon_jax.models.law import Law
from hon_jax.models.uncertainty import CONFIDENCE, Interval

FORMAT = 2
MAX_LOG_ODDS = 1e300  # Log-odds are clipped to this, because infinite ones would give a probability of NaN.


class Fit(Model, Record):
    """A fitted formula, or several of them. It is a `Model`, so it has `predict`, `display`, `sympy` and `save`.

    `hon fit` stores one as `model.json`, and an estimator keeps one as `model_`.

    Attributes
    ----------
    laws : list of Law
        The formula of each target, with its terms and scores. A classifier has one for each class, which gives the
        log-odds of that class against the rest.
    inputs : list of Input
        Every column that the fit was given. `used` lists those that the formulas need.
    accuracy, held_out_accuracy : float or None
        The share of rows that a classifier gets right, on the fitted rows and under cross-validation.

    Examples
    --------
    >>> import hon_jax as hon
    >>> fit = hon.PUNNRegressor().fit([[1], [2], [3], [4]], [3, 12, 27, 48]).model_
    >>> fit
    <Fit: y = 3·x1² (R² 1.0000 on 4 rows)>
    >>> fit.laws[0].terms[0].exponents
    {'x1': 2.0}
    """

    kind: Literal["fit"] = "fit"
    format: Literal[2] = 2
    inputs: list[Input]
    laws: Annotated[list[Law], Field(min_length=1)]
    accuracy: float | None = None
    held_out_accuracy: float | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        numbers = {each.name for each in self.inputs if each.range is not None and each.levels is None}
        factors = {each.name for each in self.inputs if each.range is None and each.levels}
        for law in self.laws:
            for node in nodes(law.tree()) if law.form is not None else ():
                if isinstance(node, f.Variable) and node.name not in numbers:
                    raise ValueError("its form uses a name that is neither a parameter nor an input of numbers")
                if isinstance(node, f.IsLevel) and node.name not in factors:
                    raise ValueError(f"its form uses a level of {node.name!r}, which is no factor")
            for term in law.terms:
                unknown_names = ({*term.exponents, *term.signs} - numbers) | (term.factors.keys() - factors)
                if unknown_names:
                    raise ValueError(f"a term uses {min(unknown_names)!r}, which is not such an input")
        if 0 < len(self.classes) < len(self.laws):
            raise ValueError("it mixes classes with numbers")
        return self

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.inputs)

    @property
    def target_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(law.target for law in self.laws))

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(law.name for law in self.laws)

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(law.label for law in self.laws if law.label is not None)

    @property
    def unnamed_inputs(self) -> bool:
        """A fit does not record whether x1 was a real name, so it never takes other names by position."""
        return False

    @property
    def used(self) -> list[Input]:
        """The inputs that some formula needs. `predict` asks for no other column of a data frame."""
        names = {name for tree in self.trees() for name in f.variables(tree)}
        return [each for each in self.inputs if each.name in names]

    def needed_inputs(self, present: Collection[str]) -> list[Input]:
        return self.used

    def trees(self) -> list[f.Formula]:
        return [law.tree() for law in self.laws]

    def evaluate(self, columns: Columns, rows: int | None = None) -> np.ndarray:
        """Compute rows × laws. This checks nothing, so a level that the fit never saw counts as the commonest."""
        if rows is None:
            rows = len(next(iter(columns.values())))
        return np.column_stack([law.evaluate(columns, rows) for law in self.laws])

    def predict_interval(self, X: Any, level: float = CONFIDENCE) -> Interval:
        """Give the range in which a new observation of each row lies.

        Parameters
        ----------
        X : data frame, dict of columns, or array of rows × inputs
            The rows, as for `predict`.
        level : float
            The probability that the observation lies in the range.

        Returns
        -------
        lower, upper : ndarray
            The two ends, each in the shape that `predict` gives.
        """
        rows = self._read(X)
        ends = self.intervals(rows.columns, rows.n_rows, level)
        return Interval(*(self.predictions_from(np.where(rows.lacks_input[:, None], np.nan, end)) for end in ends))

    def intervals(self, columns: Columns, rows: int, level: float) -> Interval:
        """Compute both ends as rows × laws. Like `evaluate`, this does not check the columns."""
        return Interval(*np.stack([law.interval(columns, rows, level) for law in self.laws], axis=-1))

    def predictions_from(self, outputs: np.ndarray) -> np.ndarray:
        if self.classes:
            return np.array(self.classes, object)[likeliest_class(outputs)]
        return outputs[:, 0] if len(self.laws) == 1 else outputs

    def class_probabilities(self, outputs: np.ndarray) -> dict[str, np.ndarray]:
        if not self.classes:
            return {}
        return dict(zip(self.classes, probabilities(outputs).T, strict=True))

    def display(self, digits: int | None = None) -> str:
        return "\n".join(law.display(digits) for law in self.laws)

    def describe(self) -> dict[str, Any]:
        return self.model_dump(exclude_none=True) | {"laws": [law.as_json() for law in self.laws]}

    def _summary(self) -> str:
        rows = f"{max(law.rows for law in self.laws):,} rows"
        if self.accuracy is not None:
            return f"accuracy {self.accuracy:.1%} on {rows}"
        scores = [f"{law.r2:z.4f}" for law in self.laws if law.r2 is not None]
        return f"R² {', '.join(scores)} on {rows}" if scores else rows


def fit_from_stored(stored: dict[str, Any]) -> Fit:
    """Make a fit from the content of its file."""
    try:
        check_format(stored.get("format"), FORMAT)
        return Fit.model_validate(stored | {"format": FORMAT})  # Format 2 only adds fields that have defaults.
    except InputError:
        raise
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "as a whole"
        fault = f"{place}: {first['msg']}"
    except ValueError as error:
        fault = str(error)
    raise InputError(f"the model is damaged ({fault}). Fit it again.")


def likeliest_class(log_odds: np.ndarray) -> np.ndarray:
    """Give each row's class as its position. A class whose formula has no value on a row is not chosen there."""
    return np.fmax(log_odds, -np.inf).argmax(axis=1)


def probabilities(log_odds: np.ndarray) -> np.ndarray:
    """Turn the log-odds of each class against the rest into probabilities that sum to 1 in every row."""
    with np.errstate(invalid="ignore"):
        log_logistic = -np.logaddexp(0, -np.clip(log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS))
        unnormalized = np.exp(log_logistic - log_logistic.max(axis=1, keepdims=True))
    return unnormalized / unnormalized.sum(axis=1, keepdims=True)
