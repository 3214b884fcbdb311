"""Divides a data set's people into those that cards are fitted on, and those that are reported on."""

import hashlib
from pathlib import Path


def half_of(folder: Path, parity: int) -> list[Path]:
    people = (one for one in sorted(folder.iterdir()) if one.is_dir())
    return [one for one in people if hashlib.sha256(one.name.encode()).digest()[0] % 2 == parity]


def fitting_people(folder: Path) -> list[Path]:
    return half_of(folder, 0)


def reporting_people(folder: Path) -> list[Path]:
    return half_of(folder, 1)
