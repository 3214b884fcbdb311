// SPDX-License-Identifier: LGPL-2.1-or-later
#include "propose/contact_sheet.h"

#include "media/photograph.h"
#include "npu/base/modules.h"
#include "npu/draw/annotate.h"
#include "npu/preprocess/resizer.h"

namespace npu {

void write_contact_sheet(const std::string& path,
                         const std::vector<std::pair<SampleImage, Results>>& images) {
  const auto count = static_cast<int>(images.size()), columns = std::min(count, count > 4 ? 3 : 2);
  const Size tile = count == 1 ? Size{1280, 960} : Size{640, 480};
  const ImageLayout layout({columns * tile.width, (count + columns - 1) / columns * tile.height});
  std::vector<uint8_t> bytes(layout.bytes());
  const Image sheet = layout.view(bytes.data());
  Canvas(sheet).fill(Rect::of(layout.size), {});
  const std::unique_ptr<TextRenderer> text =
      modules_of_kind(TextRenderer::module_kind).empty()
          ? nullptr
          : require_module(TextRenderer::module_kind).create<TextRenderer>();
  for (int i = 0; auto [image, results] : images) {
    const Image part =
        sheet.crop({i % columns * tile.width, i / columns * tile.height, tile.width, tile.height});
    const Placement placement = place({.size = tile, .fit = Fit::letterbox}, {image.region.box});
    ImageResizer().cut(*image.picture, placement, {}, part);
    results.move(placement.to_frame.inverse(), tile);
    annotate(Canvas(part), results, {}, text.get());
    ++i;
  }
  const ColourMap to_rgb = ColourMap::yuv_to_rgb(sheet.colorimetry);
  Colours colours{layout.size, {}};
  for (int y = 0; y < layout.size.height; ++y) {
    const uint8_t *luma = sheet.luma.row(y), *chroma = sheet.chroma.row(y / 2);
    for (int x = 0; x < layout.size.width; ++x)
      colours.pixels.push_back(to_rgb({luma[x], chroma[x & ~1], chroma[x | 1]}));
  }
  write_png(path, colours);
}

}  // namespace npu
