"""Everything in a study's folder that is made from the store."""

from pathlib import Path

from filelock import FileLock

from hon_jax.report.study import write_study
from hon_jax.runner.store import Notify
from hon_jax.runner.study import MANIFEST, Study, load, read_manifest

OUTPUTS = (
    MANIFEST,
    "runs.csv",
    "summary.csv",
    "comparisons.csv",
    "ranks.csv",
    "formulas.csv",
    "report.html",
    "figures",
    "tables",
    "models",
)
LOCK = ".outputs.lock"


def write_outputs(study: Study, figures: bool = True) -> None:
    write_study(study.folder, study.manifest, study.rows, study.contests, study.surfaces, study.missing, figures)


def report(folder: Path, notify: Notify) -> Study:
    """Under a lock, so that a partial report cannot replace the finished one of a run that ends meanwhile."""
    read_manifest(folder)
    with FileLock(folder / LOCK):
        study = load(folder, notify)
        write_outputs(study)
    return study
