"""What `meson install` puts in place, used with nothing of the build tree: the applications, the manual and completion."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image
from product import RED, ROOT, TINY, launch_fault, run, tool
from servers import Running


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    run("meson", "install", "-C", os.environ["BUILD"], "--no-rebuild", "--destdir", folder)
    return folder


def one(image, name):
    return next(path for path in image.rglob(name) if path.is_file() and not path.is_symlink())


@pytest.fixture
def installed(image, monkeypatch):
    libraries = one(image, "libgstnpu.so").parents[1]
    monkeypatch.delenv("GST_NPU_BACKEND_PATH")
    for name, value in {
        "GST_PLUGIN_PATH": libraries / "gstreamer-1.0",
        "GST_REGISTRY": image / "registry.bin",
        "LD_LIBRARY_PATH": f"{libraries}:{libraries}/gst-npu/onnxruntime",
        "GI_TYPELIB_PATH": libraries / "girepository-1.0",
        "PKG_CONFIG_PATH": libraries / "pkgconfig",
    }.items():
        monkeypatch.setenv(name, str(value))
    return libraries


def flags(image, *packages):
    prefix = one(image, "npu.h").parents[4]
    ours = run(
        "pkg-config", f"--define-variable=prefix={prefix}", "--cflags", "--libs", "gstnpu-1.0"
    ).stdout
    return (
        ours + run("pkg-config", "--cflags", "--libs", "gstreamer-1.0", *packages).stdout
    ).split()


@pytest.mark.parametrize("language", ["c++", "python"])
def test_the_door_camera_enrols_greets_forgets_and_keeps_a_picture(image, installed, language):
    program = [sys.executable, ROOT / "pipelines/apps/door.py"]
    if language == "c++":
        libraries = flags(image, "gstreamer-app-1.0", "gstreamer-video-1.0")
        run(
            "c++",
            "-std=c++20",
            "-Wall",
            "-Werror",
            ROOT / "pipelines/apps/door.cpp",
            "-o",
            "door",
            *libraries,
        )
        program = ["./door"]
    source = "videotestsrc is-live=true pattern=red ! video/x-raw,width=160,height=120"
    with Running(
        *program, "people.db", "visits", source, TINY / "squares.onnx", TINY / "colour.onnx"
    ) as door:
        door.until("Someone is at the door")
        for name in ("a stranger", "../红"):
            door.type(f"enrol {name}")
            while "Nobody" in door.until(lambda line: "Enrolled" in line or "Nobody" in line):
                door.type(f"enrol {name}")
            door.until(f"Hello, {name}")
            door.type("forget a stranger")
            door.until("Forgot")
        assert "../红 left: visits/" in door.interrupt()
    (picture,) = Path("visits").iterdir()
    assert Image.open(picture).convert("RGB").getpixel((80, 60)) == pytest.approx(RED, abs=25)
    assert tool("gallery", "list", "people.db")["people"] == [{"name": "../红", "photographs": 1}]


def test_the_header_is_plain_c(image, installed):
    Path("a.c").write_text(
        "#include <gst/npu/npu.h>\nint main(void) { return gst_npu_object_get_type() == 0; }\n"
    )
    run("cc", "-std=c11", "-Wall", "-Werror", "a.c", *flags(image))
    run("./a.out")


def test_without_the_optional_modules_the_rest_works(image, installed, monkeypatch):
    shutil.copytree(
        installed,
        "lib",
        symlinks=True,
        ignore=shutil.ignore_patterns(
            "libnpu-mqtt.so", "libnpu-postgresql.so", "libnpu-pango.so", "openvino"
        ),
    )
    monkeypatch.setenv("LD_LIBRARY_PATH", os.path.abspath("lib"))
    assert (
        "no captions"
        in run(
            "gst-launch-1.0", *"videotestsrc num-buffers=1 ! npuoverlay ! fakesink".split()
        ).stdout
    )
    assert "mqtt module was not built" in launch_fault(
        "videotestsrc ! npupublish location=mqtt://127.0.0.1 ! fakesink"
    )
    assert "postgresql module" in launch_fault(
        "videotestsrc ! npumatch gallery=postgresql://127.0.0.1 ! fakesink"
    )


def test_completion_and_the_man_page_know_every_command(image):
    def offers(*words):
        script = f'. "$0"; COMP_WORDS=(gst-npu "$@"); COMP_CWORD={len(words)}; _gst_npu; echo "${{COMPREPLY[@]}}"'
        return run(
            "bash", "-c", script, next(image.rglob("completions/gst-npu")), *words
        ).stdout.split()

    assert offers("gallery", "c") == ["copy"] and offers("gallery", "add", "people.db", "--ca") == [
        "--camera"
    ]
    assert offers("quantize", "") == []
    manual = one(image, "gst-npu.1").read_text().split(".SH COMMANDS")[1].split(".SH")[0]
    assert sorted(re.findall(r"^\.B[RI] (\w+)", manual, re.M)) == sorted(offers(""))
