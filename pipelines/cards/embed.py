"""Usage: embed.py CARD... OUTPUT. Writes the C++ that holds the built-in cards."""

import sys
from pathlib import Path

TEMPLATE = """#include "npu/model/catalogue.h"

std::span<const npu::BuiltInCard> npu::built_in_cards() {
  static constexpr BuiltInCard cards[] = {
%s  };
  return cards;
}
"""


def entry(card: Path) -> str:
    return f'{{"{card.stem}", R"card({card.read_text(encoding="utf-8")})card"}},\n'


if __name__ == "__main__":
    *cards, output = map(Path, sys.argv[1:])
    entries = "".join(entry(card) for card in sorted(cards, key=lambda card: card.stem))
    output.write_text(TEMPLATE % entries, encoding="utf-8")
