// SPDX-License-Identifier: LGPL-2.1-or-later
// ImageNet: a list of "file class" lines, or a folder for each class, in the order of the classes.
#include <algorithm>
#include <filesystem>
#include <map>

#include "eval/task.h"
#include "npu/base/error.h"
#include "npu/base/file.h"
#include "npu/base/text.h"

namespace npu {
namespace {

namespace fs = std::filesystem;

std::map<std::string, int> read_list(const std::string& path) {
  std::map<std::string, int> classes;
  for_each_line(read_text(path, size_t{256} << 20), path, [&](const std::string& line) {
    const size_t gap = line.find_last_of(" \t,");
    const int index =
        gap == std::string::npos ? -1 : parse_number<int>(line.substr(gap + 1)).value_or(-1);
    if (index < 0) throw Error("expected a file's name and its class's number, not '{}'", line);
    classes[stem_of(std::string(trim(line.substr(0, gap))))] = index;
  });
  return classes;
}

std::map<std::string, int> read_folders(const std::string& top) {
  std::map<std::string, std::string> paths;
  std::map<std::string, int> folders, classes;
  for (const std::string& path : find_files(top)) {
    folders[fs::path(path).parent_path()];
    const auto [first, is_new] = paths.try_emplace(stem_of(path), path);
    if (!is_new)
      throw Error("{} and {} have one name, and results go by names. Rename one.", first->second,
                  path);
  }
  int next = 0;
  for (auto& [folder, index] : folders) index = next++;
  if (next < 2) return {};
  for (const auto& [name, path] : paths) classes[name] = folders[fs::path(path).parent_path()];
  return classes;
}

class ImageNet : public Task {
 public:
  explicit ImageNet(const DataOptions& options) {
    const FileIndex files(options.folder);
    const std::vector<std::string> lists{"labels.txt", "val.txt", "val_map.txt"};
    std::map<std::string, int> classes;
    if (find_annotations(options, lists).empty()) classes = read_folders(options.folder);
    if (classes.empty()) classes = read_list(require_annotations(options, lists));
    for (const auto& [name, index] : classes) {
      images.push_back(files[name]);
      truths_.push_back(index);
    }
  }

  void add(size_t image, const Json& line) override {
    const Json classes = line.value("classes", Json::array());
    any_ = any_ || !classes.empty();
    for (size_t rank = 0; rank < std::min<size_t>(5, classes.size()); ++rank) {
      if (classes.at(rank).at("index") != truths_[image]) continue;
      top1_ += rank == 0 ? 1 : 0;
      ++top5_;
    }
  }

  Json score() override {
    if (!any_)
      throw Error("the results hold no classes. It takes a model whose decoder is classification.");
    const auto count = static_cast<double>(images.size());
    return {{"top1", top1_ / count}, {"top5", top5_ / count}};
  }

 private:
  std::vector<int> truths_;
  int top1_ = 0, top5_ = 0;
  bool any_ = false;
};

}  // namespace

std::unique_ptr<Task> open_imagenet(const DataOptions& options) {
  return std::make_unique<ImageNet>(options);
}

}  // namespace npu
