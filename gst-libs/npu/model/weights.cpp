// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/model/weights.h"

#include <algorithm>
#include <filesystem>
#include <protozero/pbf_reader.hpp>

#include "npu/base/file.h"

namespace npu {
namespace {

namespace fs = std::filesystem;

/// The messages of onnx.proto that can lead to a tensor.
enum class OnnxMessage { model, function, graph, node, attribute, sparse_tensor, tensor, entry };

struct OnnxField {
  OnnxMessage parent;
  uint32_t number;
  OnnxMessage type;
};

constexpr auto onnx_fields = [] {
  using enum OnnxMessage;
  return std::to_array<OnnxField>({{model, 7, graph},
                                   {model, 25, function},
                                   {function, 7, node},
                                   {graph, 1, node},
                                   {graph, 5, tensor},
                                   {graph, 15, sparse_tensor},
                                   {node, 5, attribute},
                                   {attribute, 5, tensor},
                                   {attribute, 6, graph},
                                   {attribute, 10, tensor},
                                   {attribute, 11, graph},
                                   {attribute, 22, sparse_tensor},
                                   {sparse_tensor, 1, tensor},
                                   {sparse_tensor, 2, tensor},
                                   {tensor, 13, entry}});
}();

}  // namespace

// This reads the file without libonnx, which a board build does not have.
std::set<std::string> onnx_data_locations(const std::string& path) try {
  const FileBytes file(path);
  std::set<std::string> locations;
  std::vector<std::pair<protozero::pbf_reader, OnnxMessage>> unread{
      {{file.text().data(), file.size()}, OnnxMessage::model}};
  while (!unread.empty()) {
    auto message = unread.back().first;
    const OnnxMessage type = unread.back().second;
    unread.pop_back();
    std::string key, value;
    while (message.next()) {
      const auto* field = std::ranges::find_if(onnx_fields, [&](const OnnxField& one) {
        return one.parent == type && one.number == message.tag();
      });
      const bool has_bytes = message.wire_type() == protozero::pbf_wire_type::length_delimited;
      if (has_bytes && field != onnx_fields.end()) {
        unread.emplace_back(message.get_message(), field->type);
      } else if (has_bytes && type == OnnxMessage::entry) {
        std::string& text = message.tag() == 1 ? key : value;  // Reading a field clears its tag.
        text = message.get_string();
      } else {
        message.skip();
      }
    }
    if (key == "location") locations.insert(value);
  }
  return locations;
} catch (const protozero::exception&) {
  return {};  // The runtime will say what is wrong with the file.
}

std::string external_data_path(const std::string& model, const std::string& location) {
  std::string path = fs::path(model).parent_path() / location;
  if (!is_file(path))
    throw Error(ErrorKind::not_found,
                "{} keeps weights in {}, which is missing. Copy it together with the model.", model,
                path);
  return path;
}

std::vector<std::string> external_data_files(const std::string& model) {
  std::vector<std::string> paths;
  const std::string extension = lower(fs::path(model).extension().string());
  if (extension == ".onnx") {
    for (const std::string& location : onnx_data_locations(model))
      paths.push_back(external_data_path(model, location));
  } else if (extension == ".pdmodel") {
    const std::string parameters = fs::path(model).replace_extension(".pdiparams");
    if (is_file(parameters)) paths.push_back(parameters);
  }
  return paths;
}

void hash_weights(Model& model, const std::string& file, const std::string& weights,
                  const std::vector<std::string>& data_files) {
  const Card& card = model.card;
  // A checksum in the card was verified when the file was found.
  std::string hash = (weights.empty() ? card.file : card.weights).sha256;
  if (hash.empty()) hash = sha256_of_file(weights.empty() ? file : weights);
  const std::string network = card.network.empty() ? "" : ":" + card.network;
  model.file_hash = hash + network;
  for (const std::string& path : data_files) hash = sha256_of(hash + sha256_of_file(path));
  model.weights_hash = hash + network;
}

}  // namespace npu
