// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/model/npy.h"

#include <glib.h>

#include <filesystem>

#include "npu/base/file.h"

namespace npu {
namespace {

void write_npy(const std::string& path, const Tensor& tensor) {
  constexpr Names<DataType, 7> codes{{"<f4", "<f2", "|u1", "|i1", "<i2", "<i4", "<i8"}};
  std::string sides;
  for (const int64_t side : tensor.info.shape) sides += fmt::format("{},", side);
  std::string header = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({})}}",
                                   codes.of(tensor.info.type), sides);
  // With the ten bytes before it and its line end, the header fills a multiple of 64.
  header.append(63 - (10 + header.size()) % 64, ' ') += '\n';

  std::string bytes = "\x93NUMPY";
  bytes += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  const Tensor dense = tensor.dense_copy();
  bytes.append(header).append(reinterpret_cast<const char*>(dense.data), dense.info.bytes());
  write_file(path, bytes);
}

}  // namespace

void dump_tensors(const std::string& folder, const Inferences& inferences, uint64_t frame) {
  if (g_mkdir_with_parents(folder.c_str(), 0700) != 0) {
    throw Error("cannot make the dump-dir {}: {}", folder, system_reason());
  }
  const std::string model = std::filesystem::path(inferences.model->card.name).filename();
  for (size_t crop = 0; crop < inferences.runs.size(); ++crop) {
    const auto save = [&](const char* side, const std::vector<Tensor>& tensors) {
      for (size_t i = 0; i < tensors.size(); ++i) {
        write_npy(fmt::format("{}/{}-{:06}-{}-{}{}.npy", folder, model, frame, crop, side, i),
                  tensors[i]);
      }
    };
    save("input", inferences.runs[crop].inputs);
    save("output", inferences.runs[crop].outputs);
  }
}

}  // namespace npu
