"""Usage: reference.py [--check]. Writes the tables of properties in docs/elements.md from the plugin."""

import re
import sys
from pathlib import Path
from typing import Any

import gi  # type: ignore[import-not-found]

gi.require_version("Gst", "1.0")
from gi.repository import GObject, Gst  # type: ignore[import-not-found] # noqa: E402

PAGE = Path(__file__).resolve().parents[1] / "docs/elements.md"
HEADING = "| Property | Default | Meaning |\n|---|---|---|\n"


def row(spec: Any) -> str:
    value = spec.default_value if spec.flags & GObject.ParamFlags.WRITABLE else None
    default = (
        f"{value:g}" if isinstance(value, float) else "" if value is None else str(value).lower()
    )
    return f"| `{spec.name}` | {default and f'`{default}`'} | {spec.blurb} |\n"


def with_tables(page: str) -> str:
    for factory in Gst.Registry.get().get_feature_list_by_plugin("npu"):
        if not isinstance(factory, Gst.ElementFactory):
            continue
        element = factory.create()
        own = [spec for spec in element.list_properties() if spec.owner_type == element.__gtype__]
        place = rf"^## {factory.get_name()}\n(?:(?!^## ).)*?{re.escape(HEADING)}((?:\|[^\n]*\n)*)"
        if not (table := re.search(place, page, re.S | re.M)):
            sys.exit(f"{PAGE.name} has no table for {factory.get_name()}")
        page = page[: table.start(1)] + "".join(map(row, own)) + page[table.end(1) :]
    return page


Gst.init(None)
if not Gst.Registry.get().find_plugin("npu"):
    sys.exit("GStreamer cannot find the plugin. Run this under `meson devenv -C build`.")
current = with_tables(PAGE.read_text())
if "--check" not in sys.argv:
    PAGE.write_text(current)
elif current != PAGE.read_text():
    sys.exit(f"{PAGE.name} is out of date. Run scripts/reference.py.")
