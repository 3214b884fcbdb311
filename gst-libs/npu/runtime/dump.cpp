// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/runtime/dump.h"

#include <glib.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "npu/base/file.h"
#include "npu/tensor/npy.h"
#include "npu/tensor/reader.h"

namespace npu {
namespace {

/// NumPy's format cannot store quantisation scales.
Tensor dequantised(const Tensor& tensor) {
  if (tensor.info.quantisation.scales.empty()) return tensor;
  const Tensor real =
      Tensor::allocate(TensorInfo::dense(tensor.info.name, DataType::float32, tensor.info.shape));
  std::ranges::copy(real_values(tensor), reinterpret_cast<float*>(real.data));
  return real;
}

}  // namespace

void prepare_dump_folder(const std::string& folder) {
  if (g_mkdir_with_parents(folder.c_str(), 0700) != 0 || access(folder.c_str(), W_OK) != 0)
    throw errno_error(ErrorKind::open_write, "cannot make the dump-dir " + folder);
}

void dump_tensors(const std::string& folder, const Inferences& inferences, uint64_t frame) {
  prepare_dump_folder(folder);
  const std::string model = std::filesystem::path(inferences.model->card.name).filename();
  for (size_t crop = 0; crop < inferences.runs.size(); ++crop) {
    const auto save = [&](const char* side, const std::vector<Tensor>& tensors) {
      for (size_t i = 0; i < tensors.size(); ++i) {
        write_npy(fmt::format("{}/{}-{:06}-{}-{}{}.npy", folder, model, frame, crop, side, i),
                  side[0] == 'o' ? dequantised(tensors[i]) : tensors[i]);
      }
    };
    save("input", inferences.runs[crop].inputs);
    save("output", inferences.runs[crop].outputs);
  }
}

}  // namespace npu
