// SPDX-License-Identifier: LGPL-2.1-or-later
// gst-npu decoders: lists the decoders that a card can name.
#include "cli/command.h"
#include "cli/report.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

int list_decoders(Report& report) {
  constexpr EnumNames<Decoder::OutputKind, 3> gives_names{{"objects", "embedding", "attribute"}};
  Rows rows{{"TYPE", "GIVES", "OWN KEYS"}};
  for (const Decoder* decoder : all_decoders()) {
    const std::string output_kind(gives_names.of(decoder->output_kind));
    rows.push_back({decoder->name, output_kind, join(decoder->keys)});
    report.json()["decoders"].push_back({{"name", decoder->name},
                                         {"gives", output_kind},
                                         {"keys", decoder->keys},
                                         {"description", decoder->description}});
  }
  report.table(rows);
  return 0;
}

}  // namespace

void add_decoders(Command top) {
  top.subcommand("decoders", "List the decoders that a card can name").action(list_decoders);
}

}  // namespace npu
