// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/model/npy.h"

#include "npu/base/file.h"

namespace npu {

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

}  // namespace npu
