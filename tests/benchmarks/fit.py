"""Fits the constants that a C++ header declares as `float NAME = VALUE;` to any score."""

import re
from collections.abc import Callable
from pathlib import Path

Constants = dict[str, float]

CONSTANT = re.compile(r"(float (\w+) = )([\d.]+)F?;")


def read_constants(header: Path) -> Constants:
    """The values by name, in the header's order."""
    return {name: float(value) for _, name, value in CONSTANT.findall(header.read_text())}


def write_constants(header: Path, constants: Constants) -> None:
    text = CONSTANT.sub(lambda found: f"{found[1]}{constants[found[2]]}F;", header.read_text())
    header.write_text(text)


def search(start: Constants, score: Callable[[Constants], float], min_gain: float) -> Constants:
    """Multiplies and divides one constant at a time, by ever smaller factors, to raise the score.

    A step is taken only if it gains more than `min_gain`, so that the noise of a few clips is not
    fitted. The search ends where no step does, so it leaves its own result as it is.
    """
    best, best_score = dict(start), score(start)
    has_moved = True
    while has_moved:
        has_moved = False
        for factor in (2, 1 / 2, 1.3, 1 / 1.3):
            for name in start:
                trial = best | {name: float(f"{best[name] * factor:.2g}")}
                if (trial_score := score(trial)) > best_score + min_gain:
                    best, best_score, has_moved = trial, trial_score, True
                    print(f"{name} = {best[name]} scores {best_score:.4f}", flush=True)
    return best
