"""Past each of docs/limits.md, a refusal that names the limit, within a cap on memory."""

import os
import resource
from pathlib import Path

import pytest
from product import TINY, run


def refusal(*words):
    def cap():
        # The sanitizers reserve terabytes.
        if "libclang_rt" not in os.environ.get("LD_PRELOAD", ""):
            resource.setrlimit(resource.RLIMIT_DATA, (600 << 20,) * 2)

    return run("gst-npu", *words, status=1, preexec_fn=cap).stderr


def through(stages, size="width=64,height=64"):
    return refusal(
        "profile",
        "--",
        f"videotestsrc num-buffers=1 ! video/x-raw,format=NV12,{size} ! {stages} ! fakesink",
    )


@pytest.mark.parametrize(
    ("stages", "text", "limit"),
    [
        ("npuinfer model=big.yaml", "a: [" + "1," * 600_000 + "]", "1 MiB"),
        ("npuzones config=big.yaml", "[" * 900_000, "nested past the limit"),
        ("npupyramid config=big.yaml", '/* " */' + "[" * 900_000, "limit of 64"),
        ("npupyramid config=big.yaml", "{" + ",".join(f'"{i}":0' for i in range(80_000)), "4096"),
        ("npupostproc labels=big.yaml", "a\n" * 9_000_000, "16 MiB"),
        (
            "npuinfer model=big.yaml batch-size=256",
            f"file: {TINY}/colour-open.onnx\ninput: {{width: 8192, height: 8192}}",
            "2 GiB",
        ),
    ],
    ids=["card", "zones", "hb_vio", "keys", "labels", "tensor"],
)
def test_a_pipeline_refuses(stages, text, limit):
    Path("big.yaml").write_text(text)
    assert limit in through(stages)


def test_a_frame_that_is_too_wide():
    assert "limit of 8192" in through("npupyramid", "width=8194,height=2")


def test_a_huge_file_is_not_read():
    with open("profile.json", "wb") as sparse:
        sparse.truncate(2 << 30)
    assert "1024 MiB" in refusal("report", "profile.json")
