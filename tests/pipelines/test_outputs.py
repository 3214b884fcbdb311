"""When writing fails there is an error, and no output replaces an input."""

import resource
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from product import RED, launch, launch_fault, parse_lines, portrait, tool
from test_toolchain import network

SOURCE = "videotestsrc ! video/x-raw,width=16,height=16"


def start(line, **options):
    words = ["gst-launch-1.0", "-qf", *shlex.split(line)]
    return subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


def test_a_full_disk_is_a_bus_error():
    fault = launch_fault(f"{SOURCE} ! npupublish location=/dev/full ! fakesink")
    assert "ERROR: from element" in fault and "/dev/full: No space left" in fault


def test_a_closed_pipe_is_a_bus_error_and_no_signal():
    with start(f"{SOURCE} ! npupublish ! fakesink") as camera:
        camera.stdout.readline()
        camera.stdout.close()
        assert b"cannot write to -: Broken pipe" in camera.stderr.read()
        assert camera.wait(30) == 1


def test_a_file_that_stops_growing_in_mid_line_spoils_no_other_line():
    def cap():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_050, 100_050))

    line = f"{SOURCE} ! npupublish location=seen.jsonl append=true ! fakesink"
    with start(line, preexec_fn=cap) as camera:
        assert b"File too large" in camera.stderr.read()
    # Whole lines are all that another camera on the same file finds.
    whole = Path("seen.jsonl").read_text()
    assert whole.endswith("\n") and len(whole) > 99_000
    launch(line.replace("videotestsrc", "videotestsrc num-buffers=1"))
    numbers = [frame["frame"] for frame in parse_lines(Path("seen.jsonl").read_text())]
    assert numbers == [*range(whole.count("\n")), 0]


@pytest.mark.parametrize(
    "command",
    [
        "verify net.onnx net.onnx --images . --html net.yaml",
        "perf net.onnx --csv net.yaml",
        "perf net.onnx --csv same --html same",
        "info net.onnx -o net.yaml",
        "eval imagenet . --save labels.txt",
        "eval imagenet . --annotations labels.txt --save ./labels.txt",
    ],
)
def test_no_output_replaces_an_input(command):
    network()
    Path("labels.txt").write_text(f"{portrait('a.png', (RED, 0, 0, 9))} 1\n")
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    fault = tool(*command.split(), status=1)["error"]
    assert "overwritten" in fault or "not written" in fault
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before
