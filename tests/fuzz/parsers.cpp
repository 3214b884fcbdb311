// SPDX-License-Identifier: LGPL-2.1-or-later
#include <filesystem>
#include <fstream>
#include <map>

#include "cli/temp_folder.h"
#include "compile/configuration.h"
#include "eval/lfw.h"
#include "eval/task.h"
#include "fuzz/targets.h"
#include "npu/analytics/zones.h"
#include "npu/base/file.h"
#include "npu/model/card.h"
#include "npu/model/labels.h"
#include "npu/model/metadata.h"
#include "npu/preprocess/chip.h"
#include "profile/page.h"
#include "profile/reader.h"
#include "profile/trace.h"

namespace npu {
namespace {

template <class Work>
void allowing_faults(const Work& work) {
  try {
    work();
  } catch (const std::exception&) {
    return;  // The product would show its message.
  }
}

void parse_cards(const std::string& path) {
  allowing_faults([&] { ZoneMap::read(path); });
  for (const char* backend : {"", "ncnn"}) {
    Card card = parse_card({.text = read_text(path)}, backend);
    const TensorInfo open = TensorInfo::dense("image", DataType::float32, {-1, -1, -1, -1});
    allowing_faults([&] { resolve_input(card.input, {&open, 1}, 1); });
  }
}

void parse_labels(const std::string& path) {
  DecoderSpec spec;
  complete_from_metadata(spec, [&](const std::string&) { return read_text(path); });
  read_labels(path);
}

void parse_annotations(const std::string& path) {
  static const TempFolder folder;
  for (const char* name : {"a.jpg", "a.xml"})
    std::ofstream(folder / name) << FileBytes(path).text();
  static const Json line =
      Json::parse(R"({"width": 16, "height": 16, "classes": [{"index": 1}], "objects": [
    {"label": "cat", "score": 0.5, "box": [1, 1, 8, 8], "mask": {"rect": [1, 1, 2, 2], "runs": [1, 4]}}]})");
  for (OpenTask* open : {open_coco, open_voc, open_widerface, open_imagenet}) {
    allowing_faults([&] {
      const auto task = open({folder.path(), open == open_voc ? "" : path});
      if (!task->images.empty()) task->add(0, line);
      task->score();
    });
  }
  const LfwPairs pairs = read_lfw_pairs(path, 0);
  score_lfw(pairs, std::vector<float>(pairs.pairs.size()));
}

void parse_profile(const std::string& path) {
  const Profile profile = read_profile(path);
  page_of(profile);
  trace_of(profile);
}

}  // namespace

void fuzz(std::string_view target, std::string_view bytes) {
  using Parser = void (*)(const std::string& path);
  static const std::map<std::string_view, Parser> parsers{
      {"annotations", parse_annotations},
      {"cards", parse_cards},
      {"decoders", [](const std::string& path) { fuzz_decoders(FileBytes(path).text()); }},
      {"hb_vio", [](const std::string& path) { read_ipu_config(path); }},
      {"labels", parse_labels},
      {"mappers", [](const std::string& path) { import_configuration(path, ""); }},
      {"profiles", parse_profile}};
  const Parser parse = parsers.at(target);
  provide_file("input", {reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()});
  allowing_faults([&] { parse(std::string(provided_folder) + "input"); });
}

}  // namespace npu
