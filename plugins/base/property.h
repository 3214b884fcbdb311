// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>
#include <string>

#include "base/settings.h"
#include "npu/base/enum_names.h"

namespace npu {

/// A GObject property, and how to reach its value in an element.
struct Property {
  GParamSpec* spec;
  std::function<void(ElementBase&, GValue*)> get;
  std::function<void(ElementBase&, const GValue*)> set;
};

/// GObject's unset string is null, and ours is empty.
inline const char* or_null(const std::string& text) {
  return text.empty() ? nullptr : text.c_str();
}

// Each type of value has a param_spec(), a store() and a load().

inline GParamSpec* param_spec(const char* name, const char* blurb, const std::string& initial) {
  return g_param_spec_string(name, name, blurb, or_null(initial), G_PARAM_READWRITE);
}
inline void store(GValue* to, const std::string& value) { g_value_set_string(to, or_null(value)); }
inline void load(const GValue* from, std::string& value) {
  const char* text = g_value_get_string(from);
  value = text ? text : "";
}

inline GParamSpec* param_spec(const char* name, const char* blurb, bool initial) {
  return g_param_spec_boolean(name, name, blurb, initial, G_PARAM_READWRITE);
}
inline void store(GValue* to, bool value) { g_value_set_boolean(to, value); }
inline void load(const GValue* from, bool& value) { value = g_value_get_boolean(from); }

inline GParamSpec* param_spec(const char* name, const char* blurb, int initial, int low, int high) {
  return g_param_spec_int(name, name, blurb, low, high, initial, G_PARAM_READWRITE);
}
inline void store(GValue* to, int value) { g_value_set_int(to, value); }
inline void load(const GValue* from, int& value) { value = g_value_get_int(from); }

inline GParamSpec* param_spec(const char* name, const char* blurb, double initial, double low,
                              double high) {
  return g_param_spec_double(name, name, blurb, low, high, initial, G_PARAM_READWRITE);
}
inline void store(GValue* to, double value) { g_value_set_double(to, value); }
inline void load(const GValue* from, double& value) { value = g_value_get_double(from); }

template <class Enum, size_t count>
GParamSpec* param_spec(const char* name, const char* blurb, Enum initial, const char* type_name,
                       const EnumNames<Enum, count>& names) {
  static const auto values = [&] {
    std::array<GEnumValue, count + 1> list{};
    for (size_t i = 0; i < count; ++i) {
      const char* spelling = std::data(names.spellings[i]);  // A string literal.
      list[i] = {static_cast<int>(i), spelling, spelling};
    }
    return list;
  }();
  static const GType type = g_enum_register_static(type_name, values.data());
  return g_param_spec_enum(name, name, blurb, type, static_cast<int>(initial), G_PARAM_READWRITE);
}
template <class Enum>
void store(GValue* to, Enum value) {
  g_value_set_enum(to, static_cast<std::underlying_type_t<Enum>>(value));
}
template <class Enum>
void load(const GValue* from, Enum& value) {
  value = Enum{g_value_get_enum(from)};
}

/// A property that is a field of an element's settings, whose initial value is the default. `range`
/// is a number's lowest and highest values, or an enum's GType name and its EnumNames.
template <class Settings, class Value, class... Range>
Property property(const char* name, Value Settings::* field, const char* blurb, Range... range) {
  using Holder = SettingsHolder<Settings>;
  return {param_spec(name, blurb, Settings().*field, range...),
          [field](ElementBase& element, GValue* to) {
            store(to, (*dynamic_cast<Holder&>(element).settings()).*field);
          },
          [name, field](ElementBase& element, const GValue* from) {
            Value value{};
            load(from, value);
            dynamic_cast<Holder&>(element).change(name, field, std::move(value));
          }};
}

/// For an element whose `select` names objects from upstream. See Element::check_labels().
template <class Settings>
Property external_labels_property() {
  return property(
      "external-labels", &Settings::external_labels,
      "Labels in select that no model gives, because the application or another plugin adds them");
}

inline std::vector<Property> joined(std::initializer_list<std::vector<Property>> lists) {
  std::vector<Property> all;
  for (const std::vector<Property>& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

/// The read-only property that shows ElementBase::stats().
Property stats_property(const char* blurb);

/// Returns nullopt for a negative number, which in a property means "use the card's value".
template <class Result, class Number>
std::optional<Result> unless_negative(Number value) {
  return value < 0 ? std::nullopt : std::optional(static_cast<Result>(value));
}

}  // namespace npu
