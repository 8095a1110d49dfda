"""Reading a user's expression, such as `x1**2 + sin(x2)`, as a formula.

Python's parser turns the text into a syntax tree, which is never executed. Its nodes are converted one by one, and
any node that is not arithmetic or a known function is refused. Names are hidden from that parser, so that a column
may be called `lambda`, or anything at all if it is written in quotes.
"""

import ast
import math
import re
import sys
import warnings
from collections.abc import Collection, Mapping

from hon_jax.core.errors import InputError, unknown
from hon_jax.formula.tree import FUNCTIONS, PI, Call, Formula, IsLevel, Number, Power, Product, Sum, Variable

MAX_CHARACTERS = 10_000
MAX_CHARACTERS_QUOTED = 80
MAX_DEPTH = 100
# For each name that a user may write, in lower case, this gives its key in `FUNCTIONS`.
SPELLINGS = {name.lower(): name for name in FUNCTIONS} | {
    "ln": "log",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
}
MINUS_ONE = Number(-1.0)
CONSTANTS = {"pi": PI, "e": Number(math.e)}

IN_QUOTES = r'"[^"]*"' + r"|'[^']*'"
QUOTED = f"(?P<quoted>{IN_QUOTES})"
LEVEL = rf"\[(?P<factor>{IN_QUOTES})=(?P<level>{IN_QUOTES})\]"
LAYOUT = re.compile(QUOTED + r"|(?P<caret>\^)|\s+")
# Numbers are matched too, so that the e of 1e3 is not taken for a name.
WORD = re.compile(LEVEL + "|" + QUOTED + r"|[0-9][\w.]*|(?P<bare>(?:\w|[^\x00-\x7f])+)")

Names = Mapping[int, str | IsLevel]


def parse(expression: str, inputs: Collection[str] = (), factors: Collection[str] = ()) -> Formula:
    """Read `+ - * / **` (or `^`), numbers, inputs and the functions in `SPELLINGS`.

    `pi` and `e` are the constants, unless they are among the names in `inputs`. A name in quotes, such as
    `"flow rate"`, must be among them. `['sex'='male']` is 1 or 0, for a column among the `factors`.
    """
    if len(expression) > MAX_CHARACTERS:
        raise InputError(f"the expression is longer than the limit of {MAX_CHARACTERS:,} characters.")
    one_line = LAYOUT.sub(lambda found: found["quoted"] or ("**" if found["caret"] else " "), expression).strip()
    one_line_of_python, names = _with_names_hidden(one_line, inputs, factors)
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns of odd syntax that is refused below anyway.
            tree = ast.parse(one_line_of_python, mode="eval")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        cause = getattr(error, "msg", "it is nested too deeply or is not text")
        raise InputError(f"cannot read the expression {expression[:MAX_CHARACTERS_QUOTED]!r}: {cause}.") from None
    constants = {name: value for name, value in CONSTANTS.items() if name not in inputs}
    return _convert(tree.body, names, constants, depth=0)


def can_be_quoted(text: str) -> bool:
    """Tell whether a name or a level can stand in an expression, where it may need quotes of one kind."""
    return not ("'" in text and '"' in text) and text.isprintable()


def quoted(text: str) -> str:
    return f'"{text}"' if "'" in text else f"'{text}'"


def level_text(factor: str, level: str) -> str:
    return f"[{quoted(factor)}={quoted(level)}]"


def _with_names_hidden(line: str, inputs: Collection[str], factors: Collection[str]) -> tuple[str, Names]:
    """Write underscores over every name. Also return the names, by the position of their first underscore."""
    names: dict[int, str | IsLevel] = {}

    def hide(found: re.Match[str]) -> str:
        word, position = found[0], found.start()
        if found["factor"] and found["factor"][1:-1] in factors:
            names[position] = IsLevel(found["factor"][1:-1], found["level"][1:-1])
            return "_" * len(word)
        if found["quoted"]:
            name = word[1:-1]
            if name not in inputs:
                raise unknown("column", name, inputs)
            names[position + 1] = name
            return f"({'_' * len(name)})"
        if found["bare"] and (word.isidentifier() or word in inputs):
            names[position] = word
            return "_" * len(word)
        return word

    return WORD.sub(hide, line), names


def _convert(node: ast.expr, names: Names, constants: Mapping[str, Number], depth: int) -> Formula:
    if depth > MAX_DEPTH:
        raise InputError(f"the expression is nested deeper than the limit of {MAX_DEPTH} operations.")

    def convert(child: ast.expr) -> Formula:
        return _convert(child, names, constants, depth + 1)

    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return Number(float(value) if value <= sys.float_info.max else math.inf)
        case ast.Name(col_offset=position) if position in names:
            name = names[position]
            return name if isinstance(name, IsLevel) else constants.get(name, Variable(name))
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return convert(operand)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return Product((MINUS_ONE, convert(operand)))
        case ast.BinOp(left, ast.Add(), right):
            return Sum((convert(left), convert(right)))
        case ast.BinOp(left, ast.Sub(), right):
            return Sum((convert(left), Product((MINUS_ONE, convert(right)))))
        case ast.BinOp(left, ast.Mult(), right):
            return Product((convert(left), convert(right)))
        case ast.BinOp(left, ast.Div(), right):
            return Product((convert(left), Power(convert(right), MINUS_ONE)))
        case ast.BinOp(left, ast.Pow(), right):
            return Power(convert(left), convert(right))
        case ast.Call(func=ast.Name(col_offset=position), args=arguments, keywords=[]) if position in names:
            function = _function_named(str(names[position]), len(arguments))
            return Call(function, tuple(map(convert, arguments)))
    raise InputError(
        f"the expression holds something that is not arithmetic (at character {node.col_offset + 1}). "
        f"Use numbers, inputs, + - * / ** and the functions {', '.join(SPELLINGS)}."
    )


def _function_named(name: str, n_arguments: int) -> str:
    if name.lower() not in SPELLINGS:
        raise unknown("function", name, SPELLINGS)
    function = SPELLINGS[name.lower()]
    n_expected = FUNCTIONS[function].nin
    if n_arguments != n_expected:
        raise InputError(f"{name} takes {n_expected} argument(s), not {n_arguments}.")
    return function
