"""`hon reproduce`: the bundled studies, their figures, and a verdict on each claim."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hon_jax.files import claim_folder
from hon_jax.report.page import write_page
from hon_jax.report.table import Table
from hon_jax.runner.execute import run
from hon_jax.runner.store import Notify, print_notice
from hon_jax.studies import basins, families, notes, parity, surfaces, units
from hon_jax.studies.claims import Claim
from hon_jax.versions import versions

JUDGES = {
    "surfaces": (surfaces.claims, basins.claims),
    "parity": (parity.claims,),
    "distortion": (units.distortion_claims,),
    "bias": (units.bias_claims,),
    "architectures": (families.claims,),
    "bp_variants": (notes.bp_claims,),
    "rbf": (notes.rbf_claims,),
}
COLUMNS = ("where", "origin", "claim", "measured", "criterion", "verdict")


def reproduce(
    out: str | Path = "results/reproduce",
    *,
    progress: Callable[[float, str], None] = lambda share, name: None,
    notify: Notify = print_notice,
    effort: float = 1.0,
    **options: Any,
) -> list[Claim]:
    """`effort` scales the samples and starts of the surface studies; `options` go to `hon.run`."""
    folder, claims = Path(out), {}
    claim_folder(folder, "reproduce")
    for done, (name, judges) in enumerate(JUDGES.items()):

        def advance(share: float, done: int = done, name: str = name) -> None:
            progress((done + share) / len(JUDGES), name)

        advance(0)
        study = run(name, folder / name, progress=advance, notify=notify, **options)
        claims[name] = [claim for judge in judges for claim in judge(study, folder / "figures", effort)]
    every = [claim for found in claims.values() for claim in found]
    Table(COLUMNS, [[getattr(claim, key) for key in COLUMNS] for claim in every]).save(folder / "claims.csv")
    tally = Counter(claim.verdict for claim in every)
    write_page(
        folder / "report.html",
        "claims.html",
        title="The claims, measured",
        claims=claims,
        tally=tally,
        versions=versions(),
    )
    return every
