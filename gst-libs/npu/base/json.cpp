// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/base/json.h"

#include "npu/base/error.h"
#include "npu/base/file.h"

namespace npu {
namespace {

/// Parser callbacks that reject a document with too much nesting or too many keys. Copying and
/// printing a value are recursive, and an object's keys are searched one by one. The callback of
/// Json::parse is not used, because it takes quadratic time on a long list of objects.
class JsonLimits : public nlohmann::json_sax<Json> {
 public:
  explicit JsonLimits(const std::string& origin) : origin_(origin) {}

  bool start_object(size_t /*size*/) override {
    if (keys_.size() == max_depth)
      throw Error("{} is nested past the limit of {}", origin_, max_depth);
    keys_.push_back(0);
    return true;
  }
  bool key(string_t& /*name*/) override {
    if (++keys_.back() > max_keys)
      throw Error("{} has an object with keys past the limit of {}", origin_, max_keys);
    return true;
  }
  bool end_object() override {
    keys_.pop_back();
    return true;
  }
  bool start_array(size_t size) override { return start_object(size); }
  bool end_array() override { return end_object(); }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view cause = error.what();
    throw Error("{} is not JSON, or is cut short:{}", origin_,
                cause.substr(cause.find(']') + 1, 200));
  }

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }

 private:
  static constexpr size_t max_depth = 64, max_keys = 4096;
  const std::string& origin_;
  std::vector<size_t> keys_;  ///< The number of keys so far at each depth.
};

}  // namespace

Json parse_json(const std::string& text, const std::string& origin) {
  JsonLimits limits(origin);
  Json::sax_parse(text, &limits, Json::input_format_t::json, true, /*ignore_comments=*/true);
  return Json::parse(text, nullptr, true, /*ignore_comments=*/true);
}

Json read_json(const std::string& path, size_t max_bytes) {
  return parse_json(read_text(path, max_bytes), path);
}

std::string to_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace npu
