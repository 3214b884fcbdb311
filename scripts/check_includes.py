"""Checks that includes point one way, and that only hw/ knows a runtime or a device."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RUNTIMES = r"onnxruntime|openvino|opencv|ncnn|dnn/|vio/|mi_|mpi_|rknn|mosquitto|libpq|pango"
FORBIDDEN = {
    "gst-libs/npu": rf"gst/|sys/ioctl|{RUNTIMES}",
    "gst-libs/gst": rf"sys/ioctl|{RUNTIMES}",
    "hw": "gst/",
    "plugins": rf"sys/ioctl|{RUNTIMES}",
    "tools": RUNTIMES,  # It asks the terminal for its size.
}

faults = []
for folder, forbidden in FORBIDDEN.items():
    for path in sorted(
        path for ending in ("*.h", "*.cpp") for path in (ROOT / folder).rglob(ending)
    ):
        for name in re.findall(r'^#include [<"](.*)[>"]', path.read_text(), re.M):
            if re.match(forbidden, name) or ".." in name:
                faults.append(f"{path.relative_to(ROOT)} must not include {name}")
sys.exit("\n".join(faults) or 0)
