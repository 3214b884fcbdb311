import os
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from servers import UNSANITIZED

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gst-npu")
TOOLCHAINS = CACHE / "toolchains"


def pytest_configure(config):
    for mark in ("slow", "chips"):
        config.addinivalue_line("markers", mark)


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own folder and cache, sees only the tiny models, and has no display."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("GST_NPU_MODEL_PATH", os.environ["TINY_MODELS"])
    monkeypatch.setenv("PATH", f"{os.environ['BUILD']}/tools", prepend=":")
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def record_property(record_property):
    """Records values as text, since NumPy's cannot pass from one test process to another."""
    return lambda name, value: record_property(name, str(value))


@pytest.fixture
def assets(monkeypatch):
    """The folder of real models and data. A test that asks for it is skipped without."""
    folder = Path(os.environ.get("GST_NPU_ASSETS") or "/nonexistent")
    if not (folder / "models").is_dir():
        pytest.skip("needs the real models: set GST_NPU_ASSETS")
    monkeypatch.setenv("GST_NPU_MODEL_PATH", str(folder / "models"), prepend=":")
    return folder


@pytest.fixture
def text_models(assets, monkeypatch):
    """The real models and data, with PP-OCR's files from the user's own cache."""
    if not list((CACHE / "models").rglob("ch_PP-OCRv4_rec_infer.onnx")):
        pytest.skip("needs `gst-npu models fetch text-detector text-reader`")
    monkeypatch.setenv("GST_NPU_MODEL_PATH", str(CACHE / "models"), prepend=":")
    return assets


@pytest.fixture
def toolchain(monkeypatch):
    """Gives a function that lends the test the user's own toolchain of a name, and its folder."""

    def lend(name):
        if not (TOOLCHAINS / name / "gst-npu-receipt.txt").exists():
            pytest.skip(f"needs `gst-npu toolchains install {name}`")
        # The vendors' compilers cannot bear a sanitizer's preload.
        unsanitized = f"env -u LD_PRELOAD {TOOLCHAINS / name}/bin/python"
        python = unsanitized if "LD_PRELOAD" in os.environ else str(TOOLCHAINS / name)
        monkeypatch.setenv(f"GST_NPU_TOOLCHAIN_{name.upper()}", python)
        return TOOLCHAINS / name

    return lend


@pytest.fixture
def browser():
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1100,900"):
        options.add_argument(flag)
    with webdriver.Chrome(
        service=Service("/usr/bin/chromedriver", env=UNSANITIZED), options=options
    ) as driver:
        yield driver
