// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/tensor/npy.h"

#include <algorithm>

#include "npu/base/file.h"

namespace npu {
namespace {

constexpr EnumNames<DataType, 7> codes{{"<f4", "<f2", "|u1", "|i1", "<i2", "<i4", "<i8"}};

}  // namespace

void write_npy(const std::string& path, const Tensor& tensor) {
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

Tensor read_npy(const std::string& path) {
  const FileBytes file(path);
  const size_t start = file.size() < 10 ? 0 : 10 + file.data()[8] + 256 * file.data()[9];
  const std::vector<std::string> words = split(file.text().substr(0, start), "'{}(),: ");
  const auto type = std::ranges::find(words, "descr"), sides = std::ranges::find(words, "shape");
  if (!file.text().starts_with("\x93NUMPY\x01") || start > file.size() || words.end() - type < 2 ||
      sides == words.end() || std::ranges::count(words, "True") > 0) {
    throw Error("{} is not an array as npuinfer or numpy.save writes one", path);
  }
  Shape shape;
  double bytes = element_bytes(with_context(path, [&] { return codes.parse(type[1]); }));
  for (auto side = sides + 1; side != words.end(); ++side)
    bytes *= static_cast<double>(shape.emplace_back(parse_number<uint32_t>(*side).value_or(0)));
  if (bytes != static_cast<double>(file.size() - start))
    throw Error("{} is cut short of its shape, {}", path, to_string(shape));
  const Tensor tensor = Tensor::allocate(TensorInfo::dense("", codes.parse(type[1]), shape));
  std::copy(file.data() + start, file.data() + file.size(), tensor.data);
  return tensor;
}

}  // namespace npu
