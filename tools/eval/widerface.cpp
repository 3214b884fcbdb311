// SPDX-License-Identifier: LGPL-2.1-or-later
// WIDER FACE, from its own list (a path, a count, then "x y width height ... invalid ..." for each
// face) or from RetinaFace's kind ("# path width height", then "left top right bottom").
#include <map>

#include "eval/box_task.h"
#include "npu/base/file.h"
#include "npu/base/text.h"

namespace npu {

std::unique_ptr<Task> open_widerface(const DataOptions& options) {
  const FileIndex files(options.folder);
  const std::string path = require_annotations(
      options,
      {"labels.txt", "wider_face_split/wider_face_val_bbx_gt.txt", "wider_face_val_bbx_gt.txt"});
  struct Entry {
    Size size;
    std::vector<BoxTask::Truth> faces;
  };
  std::map<std::string, Entry> entries;
  Entry* entry = nullptr;
  for_each_line(read_text(path), path, [&](const std::string& line) {
    const std::vector<std::string> words = split(line, " \t#");
    const auto value = [&](size_t i) {
      const auto read = i < words.size() ? parse_number<float>(words[i]) : std::nullopt;
      if (!read || !entry || std::abs(*read) > 1e6F)
        throw Error("expected a picture's name, or four numbers after one, not '{}'", line);
      return *read;
    };
    if (words.empty()) return;
    if (is_picture_name(words[0])) {
      entry = &entries[stem_of(words[0])];
      if (words.size() > 1) entry->size = {static_cast<int>(value(1)), static_cast<int>(value(2))};
    } else if (words.size() > 1 || value(0) < 0) {
      const bool corners = !entry || !entry->size.empty();
      const Box box{value(0), value(1), value(2) - (corners ? value(0) : 0),
                    value(3) - (corners ? value(1) : 0)};
      if (box.area() > 0)
        entry->faces.push_back({"face", box, !corners && words.size() == 10 && value(7) == 1});
    }
  });
  auto task = std::make_unique<BoxTask>("ap", "face");
  for (auto& [name, one] : entries) task->add_image(files[name], one.size, std::move(one.faces));
  return task;
}

}  // namespace npu
