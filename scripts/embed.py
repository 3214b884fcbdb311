"""Usage: embed.py FUNCTION FILE... OUTPUT. Writes the C++ of a function that gives those files."""

import sys
from pathlib import Path

TEMPLATE = """#include "npu/base/file.h"

namespace npu {
static constexpr BuiltInFile built_in_files[] = {
%s};

std::span<const BuiltInFile> %s() { return built_in_files; }
}
"""


def entry(file: Path) -> str:
    return f'{{"{file.stem}", R"file({file.read_text(encoding="utf-8")})file"}},\n'


if __name__ == "__main__":
    *files, output = map(Path, sys.argv[2:])
    entries = "".join(entry(file) for file in sorted(files, key=lambda file: file.stem))
    output.write_text(TEMPLATE % (entries, sys.argv[1]), encoding="utf-8")
