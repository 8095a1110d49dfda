"""Every example in the README, the docs and the notebooks runs."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SMALL = ["--runs", "2", "--set", "budget=600"]


@pytest.fixture
def home(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    return tmp_path


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_the_links_lead_somewhere(page, home, hon_call):
    text, names = page.read_text("utf-8"), {"__name__": "example"}
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if named := re.match(r"# (\w+\.(?:py|toml))\n", code):
            (home / named[1]).write_text(code, "utf-8")
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
        # `hon reproduce` has a test of its own.
        for line in re.findall(r"^hon (?!reproduce)(.*)", code, re.MULTILINE) if language == "sh" else ():
            arguments = shlex.split(line, comments=True)
            status, _, notices = hon_call(*arguments, *(SMALL if arguments[0] == "run" else ()))
            assert status == 0, notices
    for target in re.findall(r"\]\((?!http)([\w./-]+)(?:#[\w-]+)?\)", text):
        assert (page.parent / target).exists(), target


def test_the_reference_is_current():
    script = runpy.run_path(str(ROOT / "experiments" / "reference.py"))
    assert script["PAGE"].read_text("utf-8") == script["reference"](), "run experiments/reference.py"


@pytest.mark.parametrize("path", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda path: path.name)
def test_the_notebooks_run(path, home):
    (home / "notebooks").mkdir()
    notebook = nbformat.read(path, 4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": home / "notebooks"}}).execute()
    assert any(cell.get("outputs") for cell in notebook.cells)
