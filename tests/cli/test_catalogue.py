import tomllib

import pytest

import hon_jax as hon


@pytest.mark.parametrize("kind", [hon.Problem, hon.Network, hon.Trainer])
def test_list_names_every_class_and_its_settings(hon_call, kind):
    (_, brief, _), (status, full, _) = hon_call("list"), hon_call("list", f"{kind.kind}s")
    assert status == 0
    for name, each in kind.catalogue().items():
        assert name in brief
        assert all(key in full for key in each.model_fields)


def test_show_prints_a_config_that_can_be_run(hon_call):
    assert tomllib.loads(hon_call("show", "compare")[1])["runs"] == 30
    assert "tournament" in hon_call("list", "configs")[1]


@pytest.mark.parametrize(
    "arguments",
    [
        ("show", "compar"),
        ("run", "compar"),
        ("run",),
        ("list", "x"),
        ("run", "bias", "--set", "x"),
        ("run", "bias", "--runs", "many"),
        ("frob",),
    ],
)
def test_a_wrong_command_line_exits_with_2(hon_call, arguments):
    status, output, notices = hon_call(*arguments)
    assert (status, output) == (2, "")
    assert notices.startswith("hon: ")
