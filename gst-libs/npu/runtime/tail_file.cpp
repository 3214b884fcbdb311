// SPDX-License-Identifier: LGPL-2.1-or-later
// Reads and writes a tail as JSON.
#include <algorithm>
#include <cmath>

#include "npu/base/json.h"
#include "npu/runtime/tail.h"

namespace npu {
namespace {

constexpr double most_tail_values = 1 << 28;

double count_of(const Shape& shape) {
  double count = 1;
  for (const int64_t side : shape) count *= static_cast<double>(side);
  if (std::ranges::any_of(shape, [](int64_t side) { return side < 1; }) || count > most_tail_values)
    throw Error("the shape {} is empty or too large", to_string(shape));
  return count;
}

void check_step(const Tail::Step& step, const std::vector<Tail::Array>& arrays) {
  count_of(step.shape);
  if (step.shape.empty() || step.views.size() != (step.operation < Tail::Operation::add ? 2 : 3))
    throw Error("a step has no shape, or the wrong number of views");
  for (const Tail::View& view : step.views) {
    if (view.array >= arrays.size() || view.strides.size() != step.shape.size())
      throw Error("a view names no array, or does not have a stride for each dimension");
    auto first = static_cast<double>(view.offset), last = first;
    for (size_t i = 0; i < step.shape.size(); ++i) {
      const double reach =
          static_cast<double>(view.strides[i]) * static_cast<double>(step.shape[i] - 1);
      (reach < 0 ? first : last) += reach;
    }
    if (first < 0 || last >= count_of(arrays[view.array].shape))
      throw Error("a view reaches outside its array");
  }
}

Tail parse_tail(const Json& json) {
  Tail tail;
  double total = 0;
  for (const Json& entry : json.at("arrays")) {
    const Tail::Array& array = tail.arrays.emplace_back(
        Tail::Array{entry.at("shape"), entry.value("input", ""), entry.value("output", ""),
                    entry.value("values", std::vector<float>())});
    const double count = count_of(array.shape);
    if (!array.values.empty() && static_cast<double>(array.values.size()) != count)
      throw Error("an array's values do not fill its shape");
    total += count;
  }
  if (total > most_tail_values) throw Error("its arrays are past the limit of 1 GiB");
  if (std::ranges::all_of(tail.arrays, &std::string::empty, &Tail::Array::output))
    throw Error("it has no output");
  for (const Json& entry : json.at("steps")) {
    Tail::Step& step = tail.steps.emplace_back(Tail::Step{
        Tail::operation_names.parse(entry.at("operation").get<std::string>()), entry.at("shape")});
    for (const Json& view : entry.at("views"))
      step.views.push_back({view.at("array"), view.at("offset"), view.at("strides")});
    check_step(step, tail.arrays);
  }
  return tail;
}

}  // namespace

Tail Tail::read(const std::string& path) {
  const Json json = read_json(path, size_t{64} << 20);
  return with_context(path + " is not a usable tail", ErrorKind::open_read, [&] {
    if (json.at("version") != version)
      throw Error("its version is {}, but this gst-npu reads {}", to_text(json["version"]),
                  version);
    return parse_tail(json);
  });
}

std::string Tail::text() const {
  Json json{{"version", version}, {"arrays", Json::array()}, {"steps", Json::array()}};
  for (const Array& array : arrays) {
    Json& entry = json["arrays"].emplace_back(Json{{"shape", array.shape}});
    if (!array.input.empty()) entry["input"] = array.input;
    if (!array.output.empty()) entry["output"] = array.output;
    if (!array.values.empty()) entry["values"] = array.values;
  }
  for (const Step& step : steps) {
    Json& entry = json["steps"].emplace_back(
        Json{{"operation", operation_names.of(step.operation)}, {"shape", step.shape}});
    for (const View& view : step.views) {
      entry["views"].push_back(
          {{"array", view.array}, {"offset", view.offset}, {"strides", view.strides}});
    }
  }
  return to_text(json) + '\n';
}

}  // namespace npu
