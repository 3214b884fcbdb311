"""A disk that fills up and a clock that jumps, for one service."""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from servers import UNSANITIZED, Running

DAY = 86_400


class Disk(Running):
    """A small file system at `folder`, for the commands that run `under` it. Others find it at `path`."""

    def __init__(self, folder, megabytes):
        if subprocess.run(["unshare", "-rm", "true"], env=UNSANITIZED).returncode != 0:
            pytest.skip("needs user namespaces")
        os.mkdir(folder)
        script = f"mount -t tmpfs -o size={megabytes}m disk {folder} && echo mounted && exec cat"
        super().__init__("unshare", "-rm", "sh", "-c", script, env=UNSANITIZED)
        assert self.lines.get(timeout=30) == "mounted\n"
        self.under = [
            "nsenter",
            f"-t{self.process.pid}",
            "-U",
            "-m",
            "-w",
            "--preserve-credentials",
        ]
        self.path = Path(f"/proc/{self.process.pid}/cwd", folder)

    def fill(self):
        with suppress(OSError), open(self.path / "filler", "ab", buffering=0) as filler:
            while filler.write(bytes(4096)):
                pass

    def is_full(self):
        return (self.path / "filler").exists()

    def free(self):
        (self.path / "filler").unlink(missing_ok=True)


class WallClock:
    """The time of day of the commands that run `under` it."""

    def __init__(self):
        found = list(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))
        library = found[0] if found else pytest.skip("needs libfaketime")
        self.file = Path("clock.txt").absolute()
        self.set(0)
        self.under = [
            "env",
            # A sanitizer's runtime hangs if it comes first, and so calls this library.
            f"LD_PRELOAD={library} {os.environ.get('LD_PRELOAD', '')}",
            f"FAKETIME_TIMESTAMP_FILE={self.file}",
            "FAKETIME_NO_CACHE=1",
            "FAKETIME_DONT_FAKE_MONOTONIC=1",
            "FAKETIME_FORCE_MONOTONIC_FIX=0",
            "FAKETIME_DISABLE_SHM=1",
            "NO_FAKE_STAT=1",
        ]

    def set(self, seconds_ahead):
        Path("clock.new").write_text(f"{round(seconds_ahead):+}\n")
        Path("clock.new").replace(self.file)
