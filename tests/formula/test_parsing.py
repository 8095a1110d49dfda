import math

import pytest

from hon_jax import formula as f
from hon_jax.core.errors import InputError
from hon_jax.formula.parsing import parse


@pytest.mark.parametrize("name", ["flow rate", "m^2", "a  b", " x", "x\ny", "µ (°C)", "1st", "sin", "pi", "a#b", "x=1"])
@pytest.mark.parametrize("quote", ["'", '"'])
def test_a_quoted_name_is_a_column(name, quote):
    tree = parse(f" {quote}{name}{quote}^2  +\n sqrt({quote}{name}{quote})*k", inputs=[name])
    assert f.variables(tree) == [name, "k"]
    assert f.evaluate(tree, {name: 4.0, "k": 3.0}) == 22


def test_a_name_may_hold_the_other_kind_of_quote():
    assert f.variables(parse("""2*"Young's" / 'size 2"' """, ["Young's", 'size 2"'])) == ["Young's", 'size 2"']


# Python would read the micro sign and the ohm sign as Greek letters, which are other names.
@pytest.mark.parametrize("name", ["lambda", "in", "True", "None", "if", "\u00b5", "\u2126", "_", "e3", "ताप"])
def test_any_identifier_is_a_name(name):
    assert f.evaluate(parse(f"1e3*{name} + 2.e-1*{name}^2"), {name: 10.0}) == pytest.approx(10_020)


def test_a_level_is_read_only_for_a_factor():
    text = """2*['a b'="it's]"]"""
    assert f.evaluate(parse(text, ["a b"], factors=["a b"]), {"a b": ["it's]", "no"]}).tolist() == [2, 0]
    with pytest.raises(InputError):
        parse(text, ["a b"])


def test_constants_give_way_to_inputs():
    assert f.evaluate(parse("pi*e", ["e"]), {"e": 2.0}) == 2 * math.pi


def test_a_quoted_name_must_be_a_column():
    with pytest.raises(InputError, match="unknown column 'flow rat'. Did you mean 'flow rate'"):
        parse("2*'flow rat'", ["flow rate"])


@pytest.mark.parametrize("expression", ["a*x²", "'x", "'x''x'", "2'x'", "f'x'", "x×2", "a x", "x−1", "'''x'''"])
def test_what_only_looks_like_a_name_is_refused(expression):
    with pytest.raises(InputError):
        parse(expression, ["x"])
