// SPDX-License-Identifier: LGPL-2.1-or-later
// PASCAL VOC: an XML file for each image, and perhaps a list of those to use.
#include <glib.h>

#include <map>
#include <set>

#include "eval/box_task.h"
#include "npu/base/file.h"
#include "npu/base/handle.h"
#include "npu/base/text.h"

namespace npu {
namespace {

using Fields = std::map<std::string, std::string>;

/// Returns the annotation's fields, then each object's fields. Keys are paths, such as
/// "bndbox/xmin".
std::vector<Fields> read_fields(const std::string& path) {
  struct State {
    std::vector<std::string> open;
    std::vector<Fields> fields{1};
  } state;
  static constexpr GMarkupParser parser{
      [](GMarkupParseContext*, const char* name, const char**, const char**, gpointer data,
         GError**) {
        auto& own = *static_cast<State*>(data);
        if (own.open.emplace_back(name) == "object" && own.open.size() == 2)
          own.fields.emplace_back();
      },
      [](GMarkupParseContext*, const char*, gpointer data, GError**) {
        static_cast<State*>(data)->open.pop_back();
      },
      [](GMarkupParseContext*, const char* text, gsize size, gpointer data, GError**) {
        auto& [open, fields] = *static_cast<State*>(data);
        if (open.size() < 2 || open.size() > 4) return;
        const bool in_object = open[1] == "object";
        (in_object ? fields.back()
                   : fields.front())[join({open.begin() + (in_object ? 2 : 1), open.end()}, "/")] =
            trim({text, size});
      }};
  const Handle<GMarkupParseContext, g_markup_parse_context_free> context(
      g_markup_parse_context_new(&parser, {}, &state, nullptr));
  const std::string text = read_text(path);
  g_autoptr(GError) error = nullptr;
  if (!g_markup_parse_context_parse(context.get(), text.data(), std::ssize(text), &error) ||
      !g_markup_parse_context_end_parse(context.get(), &error)) {
    throw Error("{} is not XML: {}", path, error->message);
  }
  return state.fields;
}

void add_annotation(BoxTask& task, const std::string& path, const std::string& image) {
  std::vector<Fields> fields = read_fields(path);
  const auto number = [&](Fields& of, const char* key) {
    const auto value = parse_number<float>(of[key]);
    if (!value || std::abs(*value) > 1e6F)
      throw Error("{}: expected a number in {}, not '{}'", path, key, of[key]);
    return *value;
  };
  std::vector<BoxTask::Truth> truths;
  for (Fields& object : std::span(fields).subspan(1)) {
    // VOC counts pixels from 1, and a box includes both ends.
    const float left = number(object, "bndbox/xmin") - 1, top = number(object, "bndbox/ymin") - 1;
    truths.push_back(
        {object["name"],
         {left, top, number(object, "bndbox/xmax") - left, number(object, "bndbox/ymax") - top},
         object["difficult"] == "1"});
  }
  task.add_image(image,
                 {static_cast<int>(number(fields[0], "size/width")),
                  static_cast<int>(number(fields[0], "size/height"))},
                 std::move(truths));
}

}  // namespace

std::unique_ptr<Task> open_voc(const DataOptions& options) {
  const FileIndex pictures(options.folder), annotations(options.folder, ".xml");
  const std::string list =
      find_annotations(options, {"ImageSets/Main/test.txt", "ImageSets/Main/val.txt"});
  std::set<std::string> names;
  if (list.empty()) {
    for (const auto& [name, path] : annotations.all()) names.insert(name);
  } else {
    for_each_line(read_text(list), list, [&](const std::string& name) { names.insert(name); });
  }
  auto task = std::make_unique<BoxTask>("map", "");
  for (const std::string& name : names) add_annotation(*task, annotations[name], pictures[name]);
  return task;
}

}  // namespace npu
