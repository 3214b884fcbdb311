"""Usage: quantiser.py FILE. Puts `gst-npu quantize` beside ONNX Runtime's quantize_static.

Both calibrate on the same COCO pictures, and are judged on other pictures. The peer is handed the tensors
ready-made, while our time includes making them. Run `scripts/runtimes quantiser-peer` first.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

PEER = Path(__file__).resolve().parents[2] / ".deps/quantiser-peer/bin/python"
if not (assets := os.environ.get("GST_NPU_ASSETS")) or not PEER.exists():
    print("Skipped: set GST_NPU_ASSETS, and run scripts/runtimes quantiser-peer.")
    sys.exit(77)
os.environ["GST_NPU_MODEL_PATH"] = f"{assets}/models"
OUTPUT = Path(sys.argv[1]).resolve()
SCRIPT = Path(__file__).resolve().with_name("quantiser_peer.py")
CALIBRATION = Path(assets, "data/coco/images")
WIDER = Path(assets, "data/widerface")
HELD_OUT = {
    "retinaface": sorted(WIDER.glob("images/*.jpg")),
    "mobilefacenet": sorted(Path(assets, "data/lfw").glob("*/*.jpg"))[::40],
}


def measured(*words):
    done = subprocess.run(
        ["time", "-f", "%e %M", *words], check=True, capture_output=True, text=True
    )
    seconds, kilobytes = done.stderr.split()[-2:]
    return {"seconds": float(seconds), "peak_mb": int(kilobytes) * 1024 / 1e6}


def tool(*arguments):
    return json.loads(subprocess.check_output(["gst-npu", *arguments, "--json"]))


def dump(model, pictures, folder):
    crops = "npuinfer model=retinaface ! npupostproc ! npuresizer max-objects=8 !" * (
        model == "mobilefacenet"
    )
    for number, picture in enumerate(pictures):
        line = f"! jpegdec ! videoconvert ! npupyramid ! {crops} npuinfer model={model} dump-dir={folder}/{number} ! fakesink"
        subprocess.run(
            ["gst-launch-1.0", "-q", "filesrc", f"location={picture}", *line.split()], check=True
        )


def contest(model):
    source = tool("info", model)["file"]
    dump(model, sorted(CALIBRATION.iterdir()), f"{model}-calibration")
    dump(model, HELD_OUT[model], f"{model}-held-out")

    def judged(file):
        cosine = subprocess.check_output(
            [PEER, SCRIPT, "cosine", source, file, f"{model}-held-out"]
        )
        figures = {"cosine": float(cosine), "size": os.path.getsize(file) / os.path.getsize(source)}
        figures["ms"] = tool("perf", file, "--frames", "40")["p50_ms"]
        if model == "retinaface":
            figures |= tool("eval", "widerface", WIDER, "--model", file)
            sure = ["--stages", f"npuinfer model={file} ! npupostproc threshold=0.6"]
            figures["recall_at_0.6"] = tool("eval", "widerface", WIDER, *sure)["recall"]
        return figures

    results = {}
    for method in ("max", "percentile", "kl", "mix", "auto"):
        ours = f"{model}-{method}.onnx"
        cost = measured(
            "gst-npu", "quantize", model, "--images", CALIBRATION, "--method", method, "-o", ours
        )
        results[method] = {"ours": cost | judged(ours)}
        card = Path(ours).with_suffix(".yaml").read_text()
        for bits in ("7", "8") if method in ("max", "percentile", "kl") else ():
            theirs = f"peer{bits}-{ours}"
            cost = measured(
                PEER, SCRIPT, "quantise", source, theirs, f"{model}-calibration", method, bits
            )
            Path(theirs).with_suffix(".yaml").write_text(card.replace(ours, theirs))
            results[method][f"peer_{bits}_bits"] = cost | judged(theirs)
    Path("float.onnx").write_bytes(Path(source).read_bytes())
    Path("float.yaml").write_text(card.replace(ours, "float.onnx"))
    results["float"] = judged("float.onnx")
    few = ["--images", CALIBRATION, "--count", "16", "-o", "few.onnx"]
    results["auto_on_16"] = measured("gst-npu", "quantize", model, *few)
    return results


with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    results = {model: contest(model) for model in HELD_OUT}
    int8 = ["--detector", "retinaface-auto.onnx", "--embedder", "mobilefacenet-auto.onnx"]
    results["lfw"] = {
        name: tool("eval", "lfw", f"{assets}/data/lfw", *models)["accuracy"]
        for name, models in {"float": [], "int8": int8}.items()
    }
print(json.dumps(results, indent=2))
OUTPUT.write_text(json.dumps(results, indent=2) + "\n")
