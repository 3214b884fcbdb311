// SPDX-License-Identifier: LGPL-2.1-or-later
#include "eval/task.h"

#include <algorithm>
#include <filesystem>

#include "npu/base/text.h"
#include "npu/image/image.h"

namespace npu {

namespace fs = std::filesystem;

FileIndex::FileIndex(const std::string& folder, const std::string& extension) : folder_(folder) {
  for (const std::string& path : find_files(folder, extension)) {
    // VOC keeps label images under the photographs' own names, as PNG.
    const auto [known, is_new] = paths_.try_emplace(fs::path(path).stem(), path);
    if (!is_new && !lower(path).ends_with(".png")) known->second = path;
  }
}

const std::string& FileIndex::operator[](const std::string& name) const {
  const auto found = paths_.find(stem_of(name));
  if (found == paths_.end())
    throw Error("the annotations name {}, which is not under {}", name, folder_);
  return found->second;
}

void Task::note_label(const std::string& label, bool known) {
  any_known_ |= known;
  if (!any_known_) unknown_label_ = label;
}

void Task::require_a_known_label() const {
  if (any_known_ || unknown_label_.empty()) return;
  throw Error(
      "no label that was found, such as '{}', is a class of the data set. Classes are matched by "
      "name: set decoder.labels in the card.",
      unknown_label_);
}

std::string stem_of(const std::string& path) {
  return is_picture_name(path) ? fs::path(path).stem() : fs::path(path).filename();
}

std::string find_annotations(const DataOptions& options, const std::vector<std::string>& usual) {
  std::string path = options.annotations;
  for (const std::string& name : usual) {
    if (path.empty() && fs::exists(fs::path(options.folder) / name))
      path = fs::path(options.folder) / name;
  }
  check_outputs({options.coco_results, options.save}, {path});
  return path;
}

std::string require_annotations(const DataOptions& options, const std::vector<std::string>& usual) {
  if (std::string path = find_annotations(options, usual); !path.empty()) return path;
  throw Error("{} holds none of {}. Name the annotations with --annotations.", options.folder,
              join(usual));
}

std::string plain_label(const std::string& label) {
  static const std::map<std::string, std::string> others{{"aeroplane", "airplane"},
                                                         {"motorbike", "motorcycle"},
                                                         {"sofa", "couch"},
                                                         {"tvmonitor", "tv"}};
  const std::string plain = join(split(lower(label), " _-/"), "");
  return others.contains(plain) ? others.at(plain) : plain;
}

Box box_in(const Json& line, const Json& object, Size size) {
  const auto sides = object.at("box").get<std::array<float, 4>>();
  const Size frame{line.at("width"), line.at("height")};
  const Box box{sides[0], sides[1], sides[2], sides[3]};
  return size.empty() || size == frame ? box : Affine::between(Box::of(frame), Box::of(size))(box);
}

std::vector<uint8_t> mask_in(const Json& line, const Json& mask, Size size) {
  const auto sides = mask.at("rect").get<std::array<int, 4>>();
  const Size frame{line.at("width"), line.at("height")};
  if (frame.empty() ||
      !std::ranges::all_of(
          std::array{frame.width, frame.height, sides[0], sides[1], sides[2], sides[3]},
          [](int side) { return side >= 0 && side <= max_side; })) {
    throw Error("a mask or its frame is past the limit of {} a side", max_side);
  }
  const Rect rect{sides[0], sides[1], sides[2], sides[3]};
  const auto runs = mask.at("runs").get<std::vector<size_t>>();
  const size_t area = static_cast<size_t>(rect.width) * rect.height;
  std::vector<uint8_t> inside;
  for (size_t i = 0; i + 1 < runs.size(); i += 2)
    inside.insert(inside.end(), std::min(runs[i + 1], area + 1 - inside.size()), runs[i]);
  if (inside.size() != area)
    throw Error("a mask's runs do not fill its rect of {}", to_string(rect.size()));

  std::vector<uint8_t> pixels(static_cast<size_t>(size.width) * size.height);
  for (int y = 0; y < size.height; ++y) {
    const int row = (2 * y + 1) * frame.height / (2 * size.height) - rect.y;
    for (int x = 0; row >= 0 && row < rect.height && x < size.width; ++x) {
      const int column = (2 * x + 1) * frame.width / (2 * size.width) - rect.x;
      if (column >= 0 && column < rect.width)
        pixels[y * size.width + x] = inside[row * rect.width + column];
    }
  }
  return pixels;
}

}  // namespace npu
