// SPDX-License-Identifier: LGPL-2.1-or-later
#include "eval/mot_files.h"

#include <gio/gio.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "cli/files.h"
#include "cli/ini.h"
#include "npu/base/file.h"
#include "npu/base/text.h"
#include "npu/image/image.h"

namespace npu {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_mot_bytes = size_t{1} << 28;

std::string read_gzipped(const std::string& path) {
  const FileBytes file(path);
  g_autoptr(GInputStream) packed =
      g_memory_input_stream_new_from_data(file.data(), static_cast<gssize>(file.size()), nullptr);
  g_autoptr(GZlibDecompressor) gzip = g_zlib_decompressor_new(G_ZLIB_COMPRESSOR_FORMAT_GZIP);
  g_autoptr(GInputStream) unpacked = g_converter_input_stream_new(packed, G_CONVERTER(gzip));
  std::string text;
  std::array<char, 65'536> part{};
  g_autoptr(GError) error = nullptr;
  while (const gssize count =
             g_input_stream_read(unpacked, part.data(), part.size(), nullptr, &error)) {
    if (count < 0) throw Error("cannot unpack {}: {}", path, error->message);
    text.append(part.data(), count);
    if (text.size() > max_mot_bytes)
      throw Error("{} unpacks past the limit of {} bytes", path, max_mot_bytes);
  }
  return text;
}

MotSequence read_sequence(const fs::path& folder) {
  const std::string path = folder / "seqinfo.ini";
  std::map<std::string, std::string> keys = parse_ini(read_text(path), path);
  if (keys["imdir"].empty()) keys["imdir"] = "img1";
  const auto number = [&](const char* key, double most) {
    const double value = parse_number<double>(keys[lower(key)]).value_or(0);
    if (value <= 0 || value > most)
      throw Error("{}: {} is '{}'. Expected a number above 0, and up to {}.", path, key,
                  keys[lower(key)], most);
    return value;
  };
  return {fs::canonical(folder).filename(),
          folder,
          {static_cast<int>(number("imWidth", max_side)),
           static_cast<int>(number("imHeight", max_side))},
          number("frameRate", 1000),
          static_cast<size_t>(number("seqLength", 1e6)),
          folder / keys["imdir"]};
}

/// Finds KIND/KIND.txt, or else the one file in the folder that is named KIND*.txt or KIND*.txt.gz.
std::string find_boxes(const fs::path& folder, const std::string& kind) {
  const fs::path usual = folder / kind / (kind + ".txt");
  if (fs::exists(usual)) return usual;
  std::vector<std::string> found;
  for (const fs::path& path : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    const std::string name = path.filename();
    if (name.starts_with(kind) && (name.ends_with(".txt") || name.ends_with(".txt.gz")))
      found.push_back(path);
  }
  if (found.empty()) throw Error("there is no {}", usual.string());
  if (found.size() > 1) throw Error("{} could each be {}. Keep one.", join(found), usual.string());
  return found[0];
}

}  // namespace

std::vector<MotSequence> MotSequence::find(const std::string& folder) {
  if (!fs::is_directory(folder)) throw Error("{} is not a folder", folder);
  std::set<fs::path> places(fs::directory_iterator(folder), {});
  if (places.contains(fs::path(folder) / "seqinfo.ini")) places = {folder};
  std::vector<MotSequence> sequences;
  for (const fs::path& place : places) {
    if (fs::exists(place / "seqinfo.ini")) sequences.push_back(read_sequence(place));
  }
  if (sequences.empty())
    throw Error("{0} has no sequence. Expected {0}/NAME/seqinfo.ini and {0}/NAME/gt/gt.txt.",
                folder);
  return sequences;
}

MotFrames MotSequence::read_labels() const {
  const std::string path = find_boxes(folder, "gt");
  MotFrames labels = read_boxes(path, true);
  require_unique_ids(labels, path);
  return labels;
}

MotFrames MotSequence::read_detections() const { return read_boxes(find_boxes(folder, "det")); }

MotFrames MotSequence::read_boxes(const std::string& path, bool has_classes) const {
  MotFrames frames(length);
  const std::string text =
      path.ends_with(".gz") ? read_gzipped(path) : read_text(path, max_mot_bytes);
  for_each_line(text, path, [&](const std::string& line) {
    std::vector<float> values;
    for (const std::string& word : split(line, ",;\" \t")) {
      const std::optional<float> value = parse_number<float>(word);
      if (!value || std::abs(*value) > 1e7F)
        throw Error("expected a number below ten million, not '{}'", word);
      values.push_back(*value);
    }
    if (values.empty()) return;
    if (line.find(';') != std::string::npos && line.find(',') != std::string::npos)
      throw Error("it has both commas and semicolons. Use decimal points.");
    const std::string filled = line.substr(0, line.find_last_of("0123456789"));
    if (std::ranges::count(filled, ',') + std::ranges::count(filled, ';') >= std::ssize(values))
      throw Error("a value is missing");
    if (values.size() < 6) throw Error("expected frame, id, left, top, width and height");
    if (values[0] < 1 || values[0] > static_cast<float>(length))
      throw Error("the frame is {}, but {} has the frames 1 to {}", values[0], name, length);
    // A label has nine values since MOT16. In MOT15 it has ten, and no class.
    frames[static_cast<size_t>(values[0]) - 1].push_back(
        {static_cast<int64_t>(values[1]),
         {values[2], values[3], values[4], values[5]},
         values.size() > 6 ? values[6] : 1,
         has_classes && values.size() == 9 && values[7] > 0 ? static_cast<int>(values[7]) : 1});
  });
  return frames;
}

void require_unique_ids(const MotFrames& frames, const std::string& origin) {
  for (size_t frame = 0; frame < frames.size(); ++frame) {
    std::set<int64_t> ids;
    for (const MotBox& box : frames[frame]) {
      if (!ids.insert(box.id).second)
        throw Error("{}: frame {} has the id {} twice", origin, frame + 1, box.id);
    }
  }
}

std::string to_mot_text(const MotFrames& frames) {
  std::string text;
  for (size_t frame = 0; frame < frames.size(); ++frame) {
    for (const auto& [id, box, score, kind] : frames[frame])
      text += fmt::format("{},{},{},{},{},{},{},-1,-1,-1\n", frame + 1, id, box.x, box.y, box.width,
                          box.height, score);
  }
  return text;
}

}  // namespace npu
