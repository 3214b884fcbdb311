"""Usage: units.py BUILD. Lists what a build compiles, once each, with the most code first."""

import json
import re
import sys
from pathlib import Path

build = Path(sys.argv[1])
units: dict[tuple[Path, ...], Path] = {}
for entry in json.loads((build / "compile_commands.json").read_text()):
    unit = (build / entry["file"]).resolve()
    members = re.findall(r"#include<(.*\.cpp)>", unit.read_text()) if unit.exists() else []
    if not members and unit.is_relative_to(build.resolve()):
        continue  # It is generated.
    units.setdefault(tuple((unit.parent / name).resolve() for name in members) or (unit,), unit)
for sources in sorted(units, key=len, reverse=True):
    print(units[sources])
