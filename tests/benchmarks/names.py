"""Usage: names.py FILE [CONDITIONS]

Measures the names in each condition, on the half of LFW's people that no card was fitted on. It
fails if more than 1.5% of the strangers get a name in any row.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "scripts"))
from lfw_halves import reporting_people  # noqa: E402

CONDITIONS = "enlarged=56,enlarged=36,masked,dark,soft,noisy,compressed,rain"
MOST_STRANGERS_NAMED = 0.015


def measure(conditions):
    with tempfile.TemporaryDirectory() as folder:
        for person in reporting_people(Path(os.environ["GST_NPU_ASSETS"]) / "data/lfw"):
            Path(folder, person.name).symlink_to(person)
        options = "--enrolled", "1,20,40,100,300", "--rounds", "40", "--condition", conditions
        command = ["gst-npu", "eval", "identify", folder, *options, "--json"]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


if __name__ == "__main__":
    result = measure(sys.argv[2] if len(sys.argv) > 2 else CONDITIONS)
    Path(sys.argv[1]).write_text(json.dumps(result, indent=1))
    rows = result["galleries"] + result["conditions"]
    for row in rows:
        print(
            f"{row.get('condition', 'good'):12} {row.get('enrolled_from', 'good'):10}"
            f" {row['refused']:6.1%} refused {row['enrolled']:4} enrolled"
            f" {row['named_rightly'] or 0:6.1%} named rightly {row['strangers_named']:6.2%} of strangers"
        )
    if max(row["strangers_named"] for row in rows) > MOST_STRANGERS_NAMED:
        sys.exit(f"more than {MOST_STRANGERS_NAMED:.1%} of strangers got a name")
