// SPDX-License-Identifier: LGPL-2.1-or-later
#include "hb_vio.h"

#include "npu/base/json.h"

namespace npu {
namespace {

/// A JSON object in the file, with its key path for error messages.
class Section {
 public:
  Section(const Json& json, std::string path) : json_(&json), path_(std::move(path)) {}

  bool has(const std::string& key) const { return json_->is_object() && json_->contains(key); }
  Section operator/(const std::string& key) const { return {require(key), path_ + key + "."}; }

  int number(const std::string& key, int low = 0, int high = max_side) const {
    const Json& value = require(key);
    if (!value.is_number() || value < low || value > high || value != value.get<int>()) {
      throw Error("{}{} is {}, but must be a whole number from {} to {}", path_, key, value.dump(),
                  low, high);
    }
    return value.get<int>();
  }

  /// A missing key means off.
  bool on(const std::string& key) const { return has(key) && number(key) != 0; }
  Size size(const std::string& width, const std::string& height) const {
    return {number(width, 2), number(height, 2)};
  }

 private:
  const Json& require(const std::string& key) const {
    if (!has(key)) throw Error("{}{} is missing", path_, key);
    return (*json_)[key];
  }

  const Json* json_;
  std::string path_;
};

/// A dialect's names for the pyramid's objects and for a region's four numbers.
struct Dialect {
  std::string prefix;
  std::array<std::string, 4> region_keys;
};

const Dialect x2{"pymid", {"roi_l_", "roi_t_", "src_w_", "src_h_"}};
const Dialect x3{"pym", {"roi_x_", "roi_y_", "roi_w_", "roi_h_"}};

LayerRequests read_layers(const Section& parent, const Dialect& dialect) {
  LayerRequests layers;
  // A factor of 0 turns the layer off, whatever its other keys say. So does leaving it out.
  const auto read = [&](const char* object, int number, int index) {
    const Section section = parent / (dialect.prefix + object);
    const std::string suffix = std::to_string(number);
    const bool left_out =
        !section.has("factor_" + suffix) && !section.has(dialect.region_keys[2] + suffix);
    const int factor = left_out ? 0 : section.number("factor_" + suffix, 0, 63);
    if (factor == 0) return;
    const auto part = [&](size_t i) { return section.number(dialect.region_keys[i] + suffix); };
    layers.numbered.push_back({index, factor, Rect{part(0), part(1), part(2), part(3)}});
  };
  const Section control = parent / (dialect.prefix + "_ctrl_config");
  for (int index = 1, last = control.number("ds_layer_en", 4, 23); index <= last; ++index) {
    is_base_layer(index) ? layers.add(index) : read("_ds_config", index, index);
  }
  for (int i = 0, count = control.number("us_layer_en", 0, 6); i < count; ++i) {
    read("_us_config", i, shrinking_layers + i);
  }
  return layers;
}

IpuConfig read_x2(const Section& ipu) {
  const Section control = ipu / "pymid_ctrl_config";
  IpuConfig config{{}, control.size("src_w", "src_h"), {}};
  if (control.on("pymid_en")) config.layers = read_layers(ipu, x2);
  // A pyramid that reads from memory skips the crop and scale steps.
  if (!control.on("image_from_ipu")) return config;
  if ((ipu / "ipu_config").on("crop_en")) {
    const Section crop = ipu / "crop_config";
    const int left = crop.number("st_w"), top = crop.number("st_h");
    config.crop_scale.crop = {left, top, crop.number("ed_w", left + 1) - left,
                              crop.number("ed_h", top + 1) - top};
  }
  config.crop_scale.scale = (ipu / "scale_config").size("ed_w", "ed_h");
  return config;
}

IpuConfig read_x3(const Section& pym) {
  const Section control = pym / "pym_ctrl_config";
  IpuConfig config{{}, control.size("src_w", "src_h"), read_layers(pym, x3)};
  if (control.on("img_src_sel")) config.crop_scale.scale = config.layer_0;
  return config;
}

/// The file has two forms. In one, the channels and the feedback size have objects of their own. In
/// the other, all three sections are one group.
IpuConfig read_iot(const Section& vps, const Section& ipu, const Section& feedback) {
  constexpr int channels = 7;
  IpuConfig config{{}, {}, read_layers(vps / "pym", x3)};
  for (int number = 0; number < channels; ++number) {
    const std::string name = fmt::format("chn{}", number);
    if (!ipu.has(name) || !(ipu / name).on("pym_chn_en")) continue;
    const Section channel = ipu / name;
    if (channel.on("roi_en")) {
      const Size size = channel.has("roi_w") ? channel.size("roi_w", "roi_h")
                                             : channel.size("roi_width", "roi_height");
      config.crop_scale.crop = {channel.number("roi_x"), channel.number("roi_y"), size.width,
                                size.height};
    }
    config.layer_0 = config.crop_scale.scale =
        channel.has("width") ? channel.size("width", "height") : channel.size("scale_w", "scale_h");
    return config;
  }
  config.layer_0 = feedback.size("fb_width", "fb_height");
  return config;
}

}  // namespace

IpuConfig read_hb_vio(const std::string& path) {
  const Json json = read_json(path, size_t{1} << 20);
  return with_context(path, [&] {
    const Section top(json, "");
    if (top.has("pipeline0")) return read_x3(top / "pipeline0" / "pym");
    if (top.has("pipeline")) {
      const Section vps = top / "pipeline" / "vps";
      return read_iot(vps, vps / "ipu", vps.has("feedback") ? vps / "feedback" : vps);
    }
    if (top.has("cam0")) {
      const Section group = top / "cam0" / "grp0";
      return read_iot(group, group, group);
    }
    if (top.has("ipu")) return read_x2(top / "ipu");
    throw Error("this is no hb_vio file, which has ipu, pipeline0, pipeline or cam0 at the top");
  });
}

}  // namespace npu
