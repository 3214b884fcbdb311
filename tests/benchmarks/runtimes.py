"""Usage: runtimes.py FILE [NCNN_ALONE]. Puts the runtimes side by side on the face pipeline."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

if not (assets := os.environ.get("GST_NPU_ASSETS")):
    print("Skipped: set GST_NPU_ASSETS to the folder with models/ and data/.")
    sys.exit(77)
os.environ["GST_NPU_MODEL_PATH"] = f"{assets}/models"
# Every runtime does the same work: a square input, in float32.
os.environ["GST_NPU_PRECISION"] = "float32"


def tool(command, *arguments):
    return json.loads(subprocess.check_output(["gst-npu", command, "--json", *arguments]))


def faces(backend):
    return (
        f"npupyramid ! npuinfer model=retinaface backend={backend} reshape=false ! npupostproc"
        f" ! nputracker ! npuresizer ! npuinfer model=mobilefacenet backend={backend} ! npupostproc"
        " ! npumatch ! npupublish location=/dev/null ! fakesink"
    )


def speed(backend):
    def alone_ms(model):
        checks = tool("doctor", "--model", model, "--backend", backend)["conformance"]
        return float(next(one for one in checks if one["name"] == "speed")["detail"].split()[0])

    clip = (
        f'filesrc location="{assets}/data/demo/short_hamilton_clip.mp4" ! decodebin ! videoconvert'
    )
    run = tool("profile", "--", f"{clip} ! {faces(backend)}")
    return {
        "retinaface_ms": alone_ms("retinaface"),
        "mobilefacenet_ms": alone_ms("mobilefacenet"),
        "fps": run["sinks"][0]["fps"],
        "peak_mb": run["peak_memory_mb"],
    }


def peak_mb_on_one_core(*words):
    # Not this process's own child, which would start from this process's peak.
    command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), "time", "-f", "%M", *words]
    return (
        int(subprocess.run(command, check=True, capture_output=True).stderr.split()[-1])
        * 1024
        / 1e6
    )


def small_board(ncnn_alone):
    caps = "video/x-raw,format=NV12,width=1280,height=720"
    with tempfile.NamedTemporaryFile() as frame:
        photo = f"filesrc location='{assets}/data/demo/two_people.jpg' ! jpegdec ! videoconvert ! videoscale"
        peak_mb_on_one_core(
            "gst-launch-1.0", *shlex.split(f"{photo} ! {caps} ! filesink location={frame.name}")
        )
        line = f"multifilesrc location={frame.name} num-buffers=60 caps={caps},framerate=30/1 ! {faces('ncnn')}"
        ours = peak_mb_on_one_core("gst-launch-1.0", *line.split())
    stems = ("retinaface/ncnn/mnet.25-opt", "mobilefacenet/ncnn/mobilefacenet")
    models = [f"{assets}/models/{stem}" for stem in stems]
    alone = peak_mb_on_one_core(ncnn_alone, *models)
    return {
        "pipeline_mb": ours,
        "ncnn_alone_mb": alone,
        "ncnn_without_pools_mb": peak_mb_on_one_core(ncnn_alone, *models, "no-pools"),
        "met": ours - alone <= 20,
    }


working = {backend["name"] for backend in tool("doctor")["backends"] if backend["works"]}
results = {
    name: speed(name) for name in ("onnxruntime", "openvino", "opencv", "ncnn") if name in working
}
if len(sys.argv) > 2:
    results["small-board"] = small_board(sys.argv[2])
print(json.dumps(results, indent=2))
Path(sys.argv[1]).write_text(json.dumps(results, indent=2) + "\n")
