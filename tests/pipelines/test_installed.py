"""What `meson install` puts in place, used with nothing of the build tree: the applications, the manual and completion."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from PIL import Image, ImageOps
from product import RED, ROOT, TINY, launch, launch_fault, run, tool
from servers import Running

PLAIN_C = "#include <gst/npu/npu.h>\nint main(void) { return gst_npu_object_get_type() == 0; }\n"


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
    monkeypatch.delenv("GST_NPU_MODULE_PATH")
    for name, value in {
        "GST_PLUGIN_PATH": libraries / "gstreamer-1.0",
        "GST_REGISTRY": image / "registry.bin",
        "LD_LIBRARY_PATH": libraries,  # For the applications that the tests build.
        "GI_TYPELIB_PATH": libraries / "girepository-1.0",
        "PKG_CONFIG_PATH": libraries / "pkgconfig",
    }.items():
        monkeypatch.setenv(name, str(value))
    return libraries


def flags(image, *packages, own="gstnpu-1.0"):
    words = run("pkg-config", "--cflags", "--libs", own, "gstreamer-1.0", *packages).stdout.split()
    assert any(word.startswith(f"-I{image}") for word in words)
    return words


def door_program(image, source):
    if source.suffix == ".py":
        return [sys.executable, source]
    libraries = flags(image, "gstreamer-app-1.0", "gstreamer-video-1.0")
    run("c++", "-std=c++20", "-Wall", "-Werror", source, "-o", "door", *libraries)
    return ["./door"]


@pytest.mark.parametrize("name", ["door.cpp", "door.py"])
@pytest.mark.parametrize("folder", ["pipelines/apps", "tests/released/0.1.0"])
def test_the_door_camera_enrols_greets_forgets_and_keeps_a_picture(image, installed, folder, name):
    program = door_program(image, ROOT / folder / name)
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


@pytest.mark.parametrize("name", ["door.cpp", "door.py"])
def test_the_door_camera_greets_a_live_face_and_no_photograph(image, installed, assets, name):
    program = door_program(image, ROOT / "pipelines/apps" / name)
    for picture, greeted in ("T1", True), ("F2", False):
        upright = ImageOps.exif_transpose(
            Image.open(assets / f"data/antispoof/image_{picture}.jpg")
        )
        upright.save("face.png")
        tool("gallery", "add", f"{picture}.db", "Guest", "face.png")
        source = "filesrc location=face.png ! pngdec ! imagefreeze num-buffers=10"
        said = run(*program, f"{picture}.db", "visits", source, input="").stdout
        assert "Someone is at the door" in said and ("Hello, Guest" in said) == greeted


def test_the_released_door_camera_greets_from_its_released_gallery_and_card(image, installed):
    released = ROOT / "tests/released/0.1.0"
    shutil.copy(released / "people.db", "people.db")
    source = "videotestsrc is-live=true pattern=red ! video/x-raw,width=160,height=120"
    program = door_program(image, released / "door.cpp")
    with Running(
        *program, "people.db", "visits", source, TINY / "squares.onnx", released / "colour.yaml"
    ) as door:
        door.until("Hello, Red")


def test_a_staged_installation_runs_a_model_with_no_variables_set(image, monkeypatch):
    for name in ("GST_NPU_MODULE_PATH", "GST_PLUGIN_PATH", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GST_REGISTRY", os.path.abspath("registry.bin"))
    program = one(image, "bin/gst-npu")
    # A folder that happens to lie where a build tree's would is not looked into.
    (one(image, "libgstnpu.so").parents[3] / "hw").mkdir(exist_ok=True)
    machine = json.loads(run(program, "doctor", "--json").stdout)
    assert machine["gstreamer"][0]["detail"].startswith(str(image))
    run(program, "doctor", "--model", "squares.onnx", "--backend", "onnxruntime")
    libraries = run("env", "-u", "LD_PRELOAD", "ldd", one(image, "libnpu-onnxruntime.so")).stdout
    assert str(ROOT) not in libraries


def test_a_back_end_is_built_outside_the_tree_and_found_by_its_files(image, installed, monkeypatch):
    Path("mine").mkdir()
    source = shutil.copy(ROOT / "tests/outside/backend.cpp", ".")
    libraries = flags(image, own="gstnpu-module-1.0")
    run(
        "c++",
        "-std=c++20",
        "-Wall",
        "-Werror",
        "-shared",
        "-fPIC",
        source,
        "-o",
        "mine/libnpu-mean.so",
        *libraries,
    )
    Path("net.mean").write_text("8")
    Path("net.yaml").write_text("decoder: {type: regression}\noptions: {gain: 2}")
    line = "videotestsrc num-buffers=1 pattern=white ! npuinfer model=net.mean {} ! npupostproc ! npupublish ! fakesink"
    assert "no back end here reads net.mean" in launch_fault(line.format(""))

    monkeypatch.setenv("GST_NPU_MODULE_PATH", "mine")
    assert launch(line.format(""))[0]["attributes"] == {"net": 510}
    assert launch(line.format("options=gain=3"))[0]["attributes"] == {"net": 765}
    assert "Did you mean 'gain'?" in launch_fault(line.format("options=gaim=1"))
    assert {"name": "mean", "works": True, "detail": "version 1; devices: cpu"} in tool("doctor")[
        "backends"
    ]


def test_a_program_is_built_against_the_build_tree(monkeypatch):
    monkeypatch.setenv("PKG_CONFIG_PATH", f"{os.environ['BUILD']}/meson-uninstalled")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{os.environ['BUILD']}/gst-libs/gst/npu")
    Path("a.c").write_text(PLAIN_C)
    run("cc", "a.c", *run("pkg-config", "--cflags", "--libs", "gstnpu-1.0").stdout.split())
    run("./a.out")


@pytest.mark.parametrize("library", ["libnpu.so.*", "libgstnpu-1.0.so.*", "libgstnpu.so"])
def test_a_library_exports_only_the_projects_own_names(image, library):
    listing = run("nm", "--dynamic", "--defined-only", "--demangle", one(image, library)).stdout
    names = [line.split(maxsplit=2)[2] for line in listing.splitlines()]
    assert names
    assert [name for name in names if not re.search("npu::|gst_npu_|gst_plugin_npu_", name)] == []


def test_the_header_is_plain_c(image, installed):
    Path("a.c").write_text(PLAIN_C)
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
    monkeypatch.setenv("GST_PLUGIN_PATH", os.path.abspath("lib/gstreamer-1.0"))
    monkeypatch.setenv("GST_REGISTRY", os.path.abspath("registry.bin"))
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

    assert offers("gallery", "co") == ["copy"] and offers(
        "gallery", "add", "people.db", "--ca"
    ) == ["--camera"]
    assert offers("quantize", "") == []
    manual = one(image, "gst-npu.1").read_text().split(".SH COMMANDS")[1].split(".SH")[0]
    assert sorted(re.findall(r"^\.B[RI] (\w+)", manual, re.M)) == sorted(offers(""))
