def test_every_name_that_sympy_defines_is_kept_from_its_parser():
    import sympy

    from hon_jax import formula

    assert all(formula.text(formula.Variable(name)) == f"Symbol({name!r})" for name in sympy.__all__)
    assert [formula.text(formula.Variable(name)) for name in ("x1", "mass", "Girth")] == ["x1", "mass", "Girth"]
