"""A law is one fitted formula, in the user's columns and units.

A law prints and computes from the same tree, so the formula that is shown is the one that predicts.
"""

from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from hon_jax import formula
from hon_jax.core.errors import InputError
from hon_jax.core.types import Columns
from hon_jax.formula import Call, Formula, IsLevel, Number, Power, Variable
from hon_jax.formula.digits import ALL_DIGITS
from hon_jax.formula.parsing import parse
from hon_jax.models.inputs import Record
from hon_jax.models.uncertainty import CONFIDENCE, ErrorKind, Estimate, Gradients, Interval, RoundedNumber, Uncertainty

if TYPE_CHECKING:
    from sympy import Expr

ROWS_AT_ONCE = 2**15  # An interval needs rows × numbers derivatives, so a long table is taken in blocks.
Positive = Annotated[float, Field(gt=0)]
COEFFICIENT, BIAS = "coefficient", "bias"  # These name two of the numbers that are estimated.


class Term(Record):
    """One product of powers in a law.

        coefficient · ∏ ((x + shift) / scale)^exponent · ∏ sign(x) · ∏ multiplier^[column=level]

    Attributes
    ----------
    coefficient : float
        The constant factor.
    exponents : dict
        The exponent of each column in the term.
    estimates : dict of Estimate
        The free value and the 95% interval of each column's exponent, of each level's multiplier (as `[sex=male]`),
        and of the `"coefficient"`.
    standard_errors : dict
        The standard error of each exponent, as if it had not been rounded. It holds for this form of the formula.
    shifts : dict
        What is added to a column before it is raised. It makes the column positive, or is minus its origin.
    scales : dict
        What a column is divided by. There is one only where the coefficient would otherwise overflow.
    absolute : list of str
        The columns whose absolute value is raised.
    signs : list of str
        The columns whose sign multiplies the term.
    factors : dict
        For each text column, the multiplier of each level, relative to the commonest level.
    """

    coefficient: float
    exponents: dict[str, float] = Field(default_factory=dict)
    estimates: dict[str, Estimate] = Field(default_factory=dict)
    standard_errors: dict[str, float] = Field(default_factory=dict)
    shifts: dict[str, float] = Field(default_factory=dict)
    scales: dict[str, Positive] = Field(default_factory=dict)
    absolute: list[str] = Field(default_factory=list)
    signs: list[str] = Field(default_factory=list)
    factors: dict[str, dict[str, Positive]] = Field(default_factory=dict)

    def tree(self) -> Formula:
        """Return the term as a tree of `hon_jax.formula`."""
        powers = [formula.power(self._base(name), exponent) for name, exponent in self.exponents.items()]
        signs = [Call("sign", (Variable(name),)) for name in self.signs]
        levels = [
            Power(Number(multiplier), IsLevel(name, level))
            for name, multipliers in self.factors.items()
            for level, multiplier in multipliers.items()
        ]
        return formula.product(self.coefficient, *powers, *signs, *levels)

    def _base(self, name: str) -> Formula:
        base = formula.total(Variable(name), self.shifts.get(name, 0.0))
        if name in self.absolute:
            base = Call("Abs", (base,))
        return formula.product(1 / self.scales.get(name, 1.0), base)

    @property
    def size(self) -> int:
        """The number of its coefficient, exponents and multipliers together."""
        return len(self.numbers)

    @property
    def numbers(self) -> dict[str, float]:
        """Its coefficient, exponents and multipliers, under the names that they have in `estimates`."""
        exponents = {exponent_name(column): exponent for column, exponent in self.exponents.items()}
        multipliers = {
            formula.display(IsLevel(column, level)): multiplier
            for column, of_levels in self.factors.items()
            for level, multiplier in of_levels.items()
        }
        return {COEFFICIENT: self.coefficient} | exponents | multipliers

    def _gradients(self, columns: Columns, rows: int) -> dict[str, np.ndarray]:
        """Differentiate with respect to the exponents, and to the logarithms of the coefficient and multipliers."""
        value = formula.evaluate(self.tree(), columns) + np.zeros(rows)
        sizes = [np.abs(formula.evaluate(self._base(column), columns)) for column in self.exponents]
        logs = [np.log(np.where(size > 0, size, 1)) for size in sizes]
        levels = [columns[column] == level for column, of_levels in self.factors.items() for level in of_levels]
        return {name: value * factor for name, factor in zip(self.numbers, [1.0, *logs, *levels], strict=True)}


def exponent_name(column: str) -> str:
    """Name a column's exponent in `Term.estimates`. That is the column's own name, unless the coefficient has it."""
    return f"^{column}" if column == COEFFICIENT else column


class WrittenForm(Record):
    """A formula that is not a sum of power products, as text in which the parameters stand by name."""

    text: str
    inputs: list[str]
    """The names in it that are columns."""

    def tree(self) -> Formula:
        """Parse the text. The parameters are variables of the tree."""
        return parse(self.text, self.inputs, factors=self.inputs)

    def display(self) -> str:
        """Write it for reading, with the names of the parameters."""
        return formula.display(formula.folded(self.tree(), keeps_constants=True), divides=True)


class Point(Record):
    """One formula on the front of size against error, which lists those that no smaller formula beats.

    Attributes
    ----------
    size : int
        The number of its coefficients and exponents.
    units : int
        The number of its terms, without the bias.
    error : float
        The root mean square of its residuals under the law's kind of errors, or the mean log loss for a class.
    score : float
        Its R², or its accuracy for a class.
    display : str
        The formula for reading.
    chosen : bool
        Whether this is the formula of the law.
    """

    size: int
    units: int
    error: float
    score: float
    display: str
    chosen: bool


class Law(Record):
    """The formula for one target, or for the log-odds of one class: the sum of the `terms` and the `bias`.

    A layered law, or one of a given form, has no terms. It is its `form`, with the values of the `parameters`.

    Attributes
    ----------
    target : str
        The column that it explains.
    label : str or None
        The class whose log-odds against the rest it gives, if the target holds classes.
    terms : list of Term
        The products of powers, with the largest first.
    bias : float
        The constant term.
    bias_estimate : Estimate or None
        Its 95% interval, if the formula has a bias.
    form : WrittenForm or None
        The `text` of a formula that is not such a sum.
    parameters : dict of Estimate
        The value and the 95% interval of each parameter of that form.
    standard_errors : dict
        The standard error of each of those parameters.
    rounded : dict of RoundedNumber
        What the data say about each exact number of a layered formula, under a name such as `"power of x"`.
    warnings : list of str
        What is wrong with the fit, in sentences. It is empty if nothing is.
    outliers : list of int
        The gross outliers, which the fit left out: lines of a file, or rows of an array counted from 1.
    errors : {"absolute", "relative", "root", "logistic"}
        What the fit made small: differences, ratios, differences of square roots, or the log loss.
    rows : int
        The number of rows that it was fitted to.
    r2, rmse, accuracy : float or None
        Those of these scores that apply, on the fitted rows.
    relative_error, root_error : float or None
        The root mean square of the log ratios, or of the differences of square roots, if that was made small.
    chi_squared, degrees_of_freedom : float or None
        The sum of the squared residuals in units of their known standard deviations, and the value to expect of it.
    held_out_r2 : float or None
        The R² of the whole fitting procedure under cross-validation, if folds were asked for.
    digits : int
        The significant digits that `display` shows. With them the formula still has the scores above.
    front : list of Point
        Smaller and larger formulas, of which the option `pick` takes one.

    Examples
    --------
    >>> import hon_jax as hon
    >>> law = hon.PUNNRegressor().fit([[1], [2], [3], [4]], [3, 12, 27, 48]).model_.laws[0]
    >>> law
    <Law: y = 3·x1²>
    >>> law.text(), law.rows
    ('3*x1**2', 4)
    """

    target: str
    label: str | None = None
    terms: list[Term]
    bias: float
    bias_estimate: Estimate | None = None
    form: WrittenForm | None = None
    parameters: dict[str, Estimate] = Field(default_factory=dict)
    standard_errors: dict[str, float] = Field(default_factory=dict)
    rounded: dict[str, RoundedNumber] = Field(default_factory=dict)
    warnings: list[str] = Field(default_factory=list)
    outliers: list[int] = Field(default_factory=list)
    errors: ErrorKind
    rows: int = 0
    r2: float | None = None
    rmse: float | None = None
    relative_error: float | None = None
    root_error: float | None = None
    accuracy: float | None = None
    chi_squared: float | None = None
    degrees_of_freedom: float | None = None
    held_out_r2: float | None = None
    digits: Annotated[int, Field(ge=1, le=ALL_DIGITS)] = ALL_DIGITS
    front: list[Point] = Field(default_factory=list)
    uncertainty: Uncertainty | None = None

    @model_validator(mode="after")
    def _has_loadings_for_its_own_numbers(self) -> Self:
        if self.uncertainty is None:
            return self
        loadings = self.uncertainty.loadings
        known = [*(term.numbers.keys() for term in self.terms), {BIAS} if self.form is None else self.parameters.keys()]
        are_known = len(loadings) == len(known) and all(a.keys() <= b for a, b in zip(loadings, known, strict=True))
        if not are_known or len({len(row) for group in loadings for row in group.values()}) > 1:
            raise ValueError("its uncertainty is not that of its formula")
        return self

    @property
    def name(self) -> str:
        """What the formula gives, such as `price` or `log-odds(species=setosa)`."""
        return self.target if self.label is None else f"log-odds({self.target}={self.label})"

    @property
    def size(self) -> int:
        """The number of its coefficients and exponents. A bias of zero counts only if there is nothing else."""
        if self.form is not None:
            return len(self.parameters)
        size_of_terms = sum(term.size for term in self.terms)
        return size_of_terms + 1 if self.bias != 0 or not self.terms else size_of_terms

    def tree(self, digits: int | None = None) -> Formula:
        """Return the law as a tree of `hon_jax.formula`, in full precision or rounded to so many digits."""
        if self.form is None:
            tree = formula.total(*(term.tree() for term in self.terms), self.bias)
        else:
            tree = self._with_parameters(self.form.tree())
        return tree if digits is None else formula.rounded(tree, digits)

    def _with_parameters(self, tree: Formula) -> Formula:
        values = {name: estimate.value for name, estimate in self.parameters.items()}
        return formula.folded(formula.substituted(tree, values), keeps_constants=True)

    def evaluate(self, columns: Columns, rows: int, digits: int | None = None) -> np.ndarray:
        """Compute a value for each of the `rows`, also if the formula is a constant."""
        return formula.evaluate(self.tree(digits), columns) + np.zeros(rows)

    def gradients(self, columns: Columns, rows: int) -> Gradients:
        """Differentiate each row's value with respect to the numbers of each term, and then to the other numbers."""
        if self.form is None:
            with np.errstate(all="ignore"):
                return [*(term._gradients(columns, rows) for term in self.terms), {BIAS: np.ones(rows)}]
        tree = self.form.tree()
        derivatives = {name: self._with_parameters(formula.derivative(tree, name)) for name in self.parameters}
        return [{name: formula.evaluate(each, columns) + np.zeros(rows) for name, each in derivatives.items()}]

    def interval(self, columns: Columns, rows: int, level: float = CONFIDENCE) -> Interval:
        """Compute the lower and upper ends between which a new observation of each row lies, with this probability."""
        if self.label is not None:
            raise InputError("a class has no interval, only a probability.")
        if self.uncertainty is None:
            raise InputError("this model was stored in format 1, which has no intervals. Fit it again.")
        blocks = []
        for first in range(0, max(rows, 1), ROWS_AT_ONCE):
            block = {name: values[first : first + ROWS_AT_ONCE] for name, values in columns.items()}
            length = min(ROWS_AT_ONCE, rows - first)
            predicted, gradients = self.evaluate(block, length), self.gradients(block, length)
            blocks.append(self.uncertainty.interval(predicted, gradients, self.errors, level))
        return Interval(*np.hstack(blocks))

    def text(self) -> str:
        """Write the formula in full precision, in SymPy's syntax."""
        return formula.text(self.tree())

    def display(self, digits: int | None = None) -> str:
        """Write a line for reading, by default with as many digits as the scores need."""
        return f"{self.name} = {formula.display(self.tree(digits or self.digits), divides=self.form is not None)}"

    def sympy(self) -> "Expr":
        """Build the formula as a SymPy expression."""
        return formula.sympy(self.tree())

    def latex(self) -> str:
        """Write the formula for LaTeX's math mode."""
        return formula.latex(self.tree())

    def negated(self, label: str) -> "Law":
        """Return the law of the other of two classes, whose log-odds are the negative of these."""
        terms = []
        for term in self.terms:
            estimates = {name: each.negated() if name == COEFFICIENT else each for name, each in term.estimates.items()}
            terms.append(term.model_copy(update={"coefficient": -term.coefficient, "estimates": estimates}))
        bias = -self.bias if self.bias else 0.0  # A bias of -0.0 would look odd in the stored file.
        changes = {"terms": terms, "bias": bias, "bias_estimate": self.bias_estimate and self.bias_estimate.negated()}
        return self.model_copy(update=changes | {"label": label, "front": []})

    def as_json(self) -> dict[str, Any]:
        """Return the fields as plain data, led by the formula as text. Loading ignores those two texts."""
        texts = {"formula": self.text(), "display": self.display()}
        return texts | self.model_dump(exclude_none=True)

    def __repr__(self) -> str:
        return f"<Law: {self.display()}>"

    def __str__(self) -> str:
        return repr(self)
