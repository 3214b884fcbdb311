// SPDX-License-Identifier: LGPL-2.1-or-later
// Qualcomm's HTP. Its compiler is ONNX Runtime's QNN provider, which qualcomm.py calls.
#include "compile/vendor.h"

#include "compile/prepare.h"
#include "npu/base/file.h"
#include "npu/tensor/npy.h"

namespace npu {
namespace {

/// Only the driver reads these files, so there is no command to return.
std::string configure_qnn(const Target& /*target*/, const ExportFolder& folder,
                          const PreparedModel& model) {
  const InputSpec& input = folder.input();
  const Tensor tensor = Tensor::allocate(TensorInfo::dense(
      "", DataType::uint8, {1, input.channels(), input.size.height, input.size.width}));
  for (size_t sample = 0; sample < folder.samples.size(); ++sample) {
    std::ranges::copy(folder.levels(sample), tensor.data);
    write_npy(folder.path / folder.sample_name(sample, "npy"), tensor);
  }
  write_file(folder.path / "settings.json",
             fmt::format(R"({{"bits": {}, "mean": [{}], "scale": [{}]}})", model.bits,
                         folder.listed(input.mean, ", "), folder.listed(input.scale, ", ")));
  return "";
}

}  // namespace

Vendor qualcomm_vendor() {
  const Target htp{.name = "qualcomm",
                   .backend = "onnxruntime",
                   .extension = ".onnx",
                   .toolchain = "qualcomm",
                   .chip = "htp",
                   .normalises = false,
                   .write_configuration = configure_qnn,
                   .newest_opset = 21};
  return {.targets = {htp}};
}

}  // namespace npu
