// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/select/mosaic.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace npu {
namespace {

/// Padding between tiles, so that their contents do not run together.
constexpr int tile_gap = 4;

/// Puts the sizes in rows, and gives them the room that is left. Sides and positions are even,
/// as NV12 needs. Returns nothing if they do not fit. The sizes must come with the tallest first.
std::vector<Rect> pack_in_rows(std::span<const Size> sizes, Size room) {
  std::vector<Rect> places;
  for (int y = 0; places.size() < sizes.size();) {
    const size_t first = places.size();
    int used = -tile_gap;
    size_t end = first;
    for (; end < sizes.size() && used + tile_gap + sizes[end].width <= room.width; ++end)
      used += tile_gap + sizes[end].width;
    if (end == first || y + sizes[first].height > room.height) return {};
    const int height = end == sizes.size() ? (room.height - y) & ~1 : sizes[first].height;
    const int spare = ((room.width - used) / static_cast<int>(end - first)) & ~1;
    for (int x = 0; places.size() < end; x += places.back().width + tile_gap)
      places.push_back({x, y, sizes[places.size()].width + spare, height});
    y += height + tile_gap;
  }
  return places;
}

}  // namespace

std::optional<Mosaic> Mosaic::pack(std::vector<Window> windows, const Placement& scan,
                                   std::span<const Size> sizes) {
  const Box visible = scan.to_frame(Box::of(scan.content));
  const auto even = [](double length) { return 2 * std::max(1, static_cast<int>(length / 2)); };
  const auto size_of = [&](const Box& box, float zoom) {
    return Size{even(box.width * zoom / scan.to_frame.xx),
                even(box.height * zoom / scan.to_frame.yy)};
  };
  for (Window& window : windows) window.box = window.box.intersection(visible);
  std::ranges::stable_sort(windows, std::greater(),
                           [](const Window& window) { return window.box.height * window.zoom; });
  std::vector<Size> needed;
  needed.reserve(windows.size());
  for (const Window& window : windows) needed.push_back(size_of(window.box, window.zoom));

  for (const Size size : sizes) {
    const std::vector<Rect> places = pack_in_rows(needed, size);
    if (places.empty()) continue;
    Mosaic mosaic{size};
    for (size_t i = 0; i < windows.size(); ++i) {
      const auto [wanted, zoom] = windows[i];
      const Size largest = size_of(visible, zoom);
      const Rect place{places[i].x, places[i].y, std::min(places[i].width, largest.width),
                       std::min(places[i].height, largest.height)};
      Box box =
          Box::around(wanted.centre(), static_cast<float>(place.width * scan.to_frame.xx / zoom),
                      static_cast<float>(place.height * scan.to_frame.yy / zoom));
      box.x = std::max(visible.x, std::min(box.x, visible.right() - box.width));
      box.y = std::max(visible.y, std::min(box.y, visible.bottom() - box.height));
      // Rounding must not leave a sliver of the frame's edge unseen.
      if (place.width == largest.width) box = {visible.x, box.y, visible.width, box.height};
      if (place.height == largest.height) box = {box.x, visible.y, box.width, visible.height};
      mosaic.tiles.push_back({place, {box, zoom}});
    }
    return mosaic;
  }
  return std::nullopt;
}

void Mosaic::draw(const LayeredFrame& layered, Pixel pad, ImageResizer& resizer,
                  const Image& out) const {
  const Pixel blank = ColourMap::rgb_to_yuv(out.colorimetry)(pad);
  for (int y = 0; y < out.luma.size.height; ++y) std::memset(out.luma.row(y), blank[0], size.width);
  for (int x = 0; x < out.chroma.row_bytes(); ++x) out.chroma.data[x] = blank[1 + x % 2];
  for (int y = 1; y < out.chroma.size.height; ++y)
    std::memcpy(out.chroma.row(y), out.chroma.data, out.chroma.row_bytes());
  for (const Tile& tile : tiles) {
    const Rect whole = Rect::of(tile.place.size());
    resizer.cut(layered, {Affine::between(Box::of(whole), tile.window.box), whole, whole.size()},
                pad, out.crop(tile.place));
  }
}

std::vector<Size> mosaic_sizes(const InputSpec& input, Size scan) {
  if (!input.reshape) return {input.size};
  // The steps widen, because a runtime prepares itself for each size that it meets.
  std::vector<int> sides;
  for (int side = 2 * InputSpec::size_step; side <= std::max(scan.width, scan.height);
       side += InputSpec::size_step * (1 + side / 192))
    sides.push_back(side);
  std::vector<Size> sizes;
  for (const int width : sides) {
    for (const int height : sides) {
      if (5 * width * height < 3 * scan.width * scan.height) sizes.push_back({width, height});
    }
  }
  std::ranges::stable_sort(sizes, {}, [](Size size) { return size.width * size.height; });
  return sizes;
}

}  // namespace npu
