// SPDX-License-Identifier: LGPL-2.1-or-later
#include "base/property.h"

namespace npu {
namespace {

const auto flags = static_cast<GParamFlags>(G_PARAM_READWRITE | G_PARAM_STATIC_STRINGS |
                                            GST_PARAM_MUTABLE_PLAYING);

const char* or_null(const std::string& text) { return text.empty() ? nullptr : text.c_str(); }

}  // namespace

GParamSpec* param_spec(const char* name, const char* blurb, const std::string& initial) {
  return g_param_spec_string(name, name, blurb, or_null(initial), flags);
}

GParamSpec* param_spec(const char* name, const char* blurb, bool initial) {
  return g_param_spec_boolean(name, name, blurb, initial, flags);
}

GParamSpec* param_spec(const char* name, const char* blurb, Precision initial) {
  static const auto values = [] {
    std::array<GEnumValue, precision_names.spellings.size() + 1> list{};
    for (int i = 0; i < std::ssize(precision_names.spellings); ++i) {
      // The spellings are string literals.
      const char* spelling = std::data(precision_names.spellings[i]);
      list[i] = {i, spelling, spelling};
    }
    return list;
  }();
  static const GType type = g_enum_register_static("GstNpuPrecision", values.data());
  return g_param_spec_enum(name, name, blurb, type, static_cast<int>(initial), flags);
}

GParamSpec* param_spec(const char* name, const char* blurb, int initial, int low, int high) {
  return g_param_spec_int(name, name, blurb, low, high, initial, flags);
}

GParamSpec* param_spec(const char* name, const char* blurb, double initial, double low,
                       double high) {
  return g_param_spec_double(name, name, blurb, low, high, initial, flags);
}

GstStructure* make_structure(const char* name,
                             std::initializer_list<std::pair<const char*, uint64_t>> counts,
                             std::initializer_list<std::pair<const char*, double>> figures) {
  GstStructure* structure = gst_structure_new_empty(name);
  for (const auto& [key, count] : counts) {
    gst_structure_set(structure, key, G_TYPE_UINT64, count, nullptr);
  }
  for (const auto& [key, figure] : figures) {
    gst_structure_set(structure, key, G_TYPE_DOUBLE, figure, nullptr);
  }
  return structure;
}

void store(GValue* to, const std::string& value) { g_value_set_string(to, or_null(value)); }
void store(GValue* to, bool value) { g_value_set_boolean(to, value); }
void store(GValue* to, int value) { g_value_set_int(to, value); }
void store(GValue* to, double value) { g_value_set_double(to, value); }
void store(GValue* to, Precision value) { g_value_set_enum(to, static_cast<int>(value)); }

void load(const GValue* from, std::string& value) {
  const char* text = g_value_get_string(from);
  value = text ? text : "";
}
void load(const GValue* from, bool& value) { value = g_value_get_boolean(from); }
void load(const GValue* from, int& value) { value = g_value_get_int(from); }
void load(const GValue* from, double& value) { value = g_value_get_double(from); }
void load(const GValue* from, Precision& value) {
  value = static_cast<Precision>(g_value_get_enum(from));
}

}  // namespace npu
