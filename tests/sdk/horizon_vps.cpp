// SPDX-License-Identifier: LGPL-2.1-or-later
// A stand-in for the X3's pyramid. It samples the nearest pixel, pads rows, and puts its layers in
// cached memory. Group 7 is taken, as if by the application.
#include <vio/hb_vio_interface.h>
#include <vio/hb_vp_api.h>
#include <vio/hb_vps_api.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "chip.h"

using namespace standin;

namespace {

constexpr int vps_failure = -1;
constexpr unsigned kept_by_driver = 5;

struct Group {
  enum { created, configured, enabled, started, disabled, stopped } state = created;
  VPS_GRP_ATTR_S attributes;
  VPS_PYM_CHN_ATTR_S pyramid{};
  std::optional<address_info_t> sent;
  std::map<uint64_t, std::vector<uint64_t>> lent;  ///< Each frame's blocks, by first address.
};

std::map<int, Group> groups;
bool configured = false, initialised = false;

int advance(const Call& call, int id, decltype(Group::state) from, decltype(Group::state) to) {
  require(groups.contains(id) && groups[id].state == from, "a group's calls are out of order");
  if (call.fails()) return vps_failure;
  groups[id].state = to;
  return 0;
}

/// The part of `from` that `roi` names, at 64 / `step` of its size.
address_info_t scaled(const address_info_t& from, PYM_SCALE_INFO_S roi, int step,
                      std::vector<uint64_t>& blocks) {
  require((roi.roi_x | roi.roi_y) % 2 == 0 && roi.roi_x + roi.roi_width <= from.width &&
              roi.roi_y + roi.roi_height <= from.height,
          "a layer's region is odd or outside");
  address_info_t to{};
  to.width = ((roi.roi_width - 1) * 64 / step + 1) & ~1;
  to.height = ((roi.roi_height - 1) * 64 / step + 1) & ~1;
  to.stride_size = rounded_up(to.width, 64);
  require(to.width >= 48 && to.height >= 32, "a layer is under 48x32");
  for (const int plane : {0, 1}) {
    const int unit = plane + 1;
    const size_t bytes = to.stride_size * to.height / unit;
    const Allocation made = allocate(bytes, true);
    to.addr[plane] = reinterpret_cast<char*>(made.data);
    to.paddr[plane] = blocks.emplace_back(made.physical);
    const uint8_t* in =
        device_view(from.paddr[plane], from.stride_size * (from.height / unit - 1) + from.width);
    uint8_t* out = device_view(made.physical, bytes);
    const auto source = [&](int at, int start, int side) {
      return std::min((2 * at + 1) * step / 128, side / unit - 1) + start / unit;
    };
    for (int y = 0; y < to.height / unit; ++y) {
      for (int x = 0; x < to.width; ++x) {
        out[y * to.stride_size + x] =
            in[source(y, roi.roi_y, roi.roi_height) * from.stride_size +
               source(x / unit, roi.roi_x, roi.roi_width) * unit + x % unit];
      }
    }
  }
  return to;
}

}  // namespace

int HB_VP_SetConfig(VP_CONFIG_S* config) {
  configured = config->u32MaxPoolCnt > 0;
  return 0;
}

int HB_VP_Init() {
  initialised = configured;
  return 0;
}

int HB_SYS_Alloc(uint64_t* physical, void** data, uint32_t size) {
  const Call call(__func__);
  require(initialised, "memory is asked for before HB_VP_Init");
  if (call.fails()) return vps_failure;
  const Allocation made = allocate(size, false);
  *physical = made.physical;
  *data = made.data;
  return 0;
}

int HB_SYS_Free(uint64_t physical, void*) {
  const auto held = lock_chip();
  release(physical);
  return 0;
}

int HB_SYS_CacheInvalidate(uint64_t, void* data, uint32_t size) {
  const auto held = lock_chip();
  invalidate(data, size);
  return 0;
}

int HB_VPS_CreateGrp(int id, const VPS_GRP_ATTR_S* attributes) {
  const Call call(__func__);
  require(id >= 0 && id < 8, "there is no such group");
  if (call.fails() || id == 7 || groups.contains(id)) return vps_failure;
  groups[id].attributes = *attributes;
  count("groups", 1);
  return 0;
}

int HB_VPS_SetPymChnAttr(int id, int channel, const VPS_PYM_CHN_ATTR_S* attributes) {
  const Call call(__func__);
  require(channel == 6 && attributes->frameDepth <= 32,
          "the pyramid is channel 6, at most 32 deep");
  require(attributes->ds_layer_en >= 4 && attributes->ds_layer_en <= 23,
          "ds_layer_en is not 4 to 23");
  groups.at(id).pyramid = *attributes;
  return advance(call, id, Group::created, Group::configured);
}

int HB_VPS_EnableChn(int id, int) {
  return advance(Call(__func__), id, Group::configured, Group::enabled);
}
int HB_VPS_StartGrp(int id) { return advance(Call(__func__), id, Group::enabled, Group::started); }

int HB_VPS_SendFrame(int id, void* frame, int timeout_ms) {
  const Call call(__func__);
  Group& group = groups.at(id);
  const auto& [image, info] = *static_cast<hb_vio_buffer_t*>(frame);
  require(group.state == Group::started && timeout_ms != 0,
          "a frame is sent too early, or without waiting");
  require(info.planeCount == 2 && info.img_format == 8, "a frame is not NV12");
  require(image.width == group.attributes.maxW && image.height == group.attributes.maxH,
          "a frame has another size");
  require((image.paddr[0] | image.paddr[1] | image.stride_size) % 16 == 0,
          "a frame is not aligned to 16");
  if (call.fails()) return vps_failure;
  group.sent = image;
  return 0;
}

int HB_VPS_GetChnFrame(int id, int, void* layers, int) {
  const Call call(__func__);
  Group& group = groups.at(id);
  require(group.sent.has_value(), "layers are asked for with no frame");
  require(group.lent.size() + kept_by_driver < group.pyramid.frameDepth,
          "the driver has no buffer left");
  if (call.fails()) return vps_failure;
  pym_buffer_t& out = *static_cast<pym_buffer_t*>(layers) = {};
  out.pym[0] = *std::exchange(group.sent, std::nullopt);
  std::vector<uint64_t> blocks;
  for (int layer = 1; layer <= group.pyramid.ds_layer_en; ++layer) {
    const PYM_SCALE_INFO_S& roi = group.pyramid.ds_info[layer];
    if (layer % 4 == 0) {
      const address_info_t& from = out.pym[layer / 4 - 1];
      out.pym[layer / 4] = scaled(from, {0, 0, from.width, from.height}, 128, blocks);
    } else if (roi.factor != 0) {
      out.pym_roi[layer / 4][layer % 4 - 1] =
          scaled(out.pym[layer / 4], roi, 64 + roi.factor, blocks);
    }
  }
  for (int i = 0; i < group.pyramid.us_layer_en; ++i) {
    const PYM_SCALE_INFO_S& roi = group.pyramid.us_info[i];
    if (roi.factor != 0) out.us[i] = scaled(out.pym[0], roi, roi.factor, blocks);
  }
  group.lent[out.pym[1].paddr[0]] = blocks;
  return 0;
}

int HB_VPS_ReleaseChnFrame(int id, int, void* layers) {
  const auto held = lock_chip();
  const auto shared =
      groups.at(id).lent.extract(static_cast<pym_buffer_t*>(layers)->pym[1].paddr[0]);
  require(!shared.empty(), "layers are released that were not lent");
  std::ranges::for_each(shared.mapped(), release);
  return 0;
}

int HB_VPS_DisableChn(int id, int) {
  const auto held = lock_chip();
  Group& group = groups.at(id);
  require(group.lent.empty(), "a channel is disabled while its frames are in use");
  group.state = group.state == Group::started ? Group::disabled : Group::stopped;
  return 0;
}

int HB_VPS_StopGrp(int id) {
  const auto held = lock_chip();
  require(std::exchange(groups.at(id).state, Group::stopped) == Group::disabled,
          "a group is stopped out of order");
  return 0;
}

int HB_VPS_DestroyGrp(int id) {
  const auto held = lock_chip();
  const auto state = groups.at(id).state;
  require(state < Group::enabled || state == Group::stopped, "a group is destroyed while it runs");
  groups.erase(id);
  count("groups", -1);
  return 0;
}
