// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/preprocess/chip.h"
#include "support/expect.h"
#include "support/pictures.h"

namespace npu {
namespace {

std::string geometry(const IpuConfig& config) {
  std::vector<std::string> layers;
  for (const LayerPlan& layer : plan_layers(config.layer_0.value(), config.layers)) {
    layers.push_back(fmt::format("{}:{}", layer.index, to_string(layer.size)));
  }
  return join(layers, " ");
}

IpuConfig read(const std::string& text) {
  return read_ipu_config(TempFolder().write("vio.json", text));
}

/// An X2 file that crops, scales, and has one region layer and one enlarging layer.
std::string x2_file(int factor) {
  std::string layers;
  for (const int index : {1, 2, 3}) {
    layers += fmt::format(
        R"("roi_l_{0}": 2, "roi_t_{0}": 2, "src_w_{0}": 1276, "src_h_{0}": 718, "factor_{0}": {1},)",
        index, index == 2 ? factor : 0);
  }
  return R"({"ipu": {  // People do write comments.
    "ipu_config": {"crop_en": 1},
    "crop_config": {"st_w": 100, "st_h": 60, "ed_w": 1700, "ed_h": 960},
    "scale_config": {"ed_w": 1280, "ed_h": 720},
    "pymid_ctrl_config": {"src_w": 1280, "src_h": 720, "image_from_ipu": 1, "pymid_en": 1, "ds_layer_en": 4, "us_layer_en": 1},
    "pymid_ds_config": {)" +
         layers + R"("factor_5": 9},
    "pymid_us_config": {"roi_l_0": 0, "roi_t_0": 0, "src_w_0": 200, "src_h_0": 100, "factor_0": 50, "factor_1": 40}}})";
}

TEST(HbVio, GivesCropScaleAndTheChipsLayerSizes) {
  const IpuConfig config = read(x2_file(21));
  EXPECT_EQ(config.crop_scale.crop, (Rect{100, 60, 1600, 900}));
  EXPECT_EQ(config.crop_scale.scale, (Size{1280, 720}));
  EXPECT_EQ(geometry(config), "2:960x540 4:640x360 24:254x126");
}

TEST(HbVio, ReadsTheVendorsOwnFilesInAllThreeDialects) {
  const char* assets = std::getenv("GST_NPU_ASSETS");
  const std::string folder = std::string(assets ? assets : "") + "/vendor/configs/";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "needs the assets";
  const std::string smaller = "8:480x270 12:240x134 16:120x66 20:60x32";
  EXPECT_EQ(geometry(read_ipu_config(folder + "x2_hb_vio_1080.json")), "4:960x540 " + smaller);
  for (const char* file : {"x3_hb_vio_1080_fb.json", "x3_iot_vio_1080_fb.json"}) {
    const IpuConfig config = read_ipu_config(folder + file);
    EXPECT_EQ(geometry(config), "4:960x540 5:800x480 6:640x360 " + smaller);
    ChipLimits::find("x3")->check_pyramid({1920, 1080}, config.crop_scale, config.layers);
  }
}

TEST(HbVio, ReadsAnIotFileWhoseGroupIsAtTheTop) {
  const IpuConfig config = read(R"({"cam0": {"grp0": {"fb_width": 1920, "fb_height": 1080,
    "chn6": {"pym_chn_en": 1, "width": 1280, "height": 720},
    "pym": {"pym_ctrl_config": {"ds_layer_en": 8, "us_layer_en": 0}, "pym_ds_config":
      {"roi_x_1": 0, "roi_y_1": 0, "roi_w_1": 1280, "roi_h_1": 720, "factor_1": 32}}}}})");
  EXPECT_EQ(config.layer_0, (Size{1280, 720}));
  EXPECT_EQ(geometry(config), "1:852x480 4:640x360 8:320x180");
}

TEST(HbVio, ComplaintsNameTheKeyOrTheLine) {
  EXPECT_THAT(error_of([] { read(x2_file(64)); }), HasSubstr("ipu.pymid_ds_config.factor_2 is 64"));
  EXPECT_THAT(error_of([] { read("{\n\"ipu\": {,}}"); }), HasSubstr("line 2"));
  EXPECT_THAT(error_of([] { read(R"({"pipeline0": {}})"); }),
              HasSubstr("pipeline0.pym is missing"));
  EXPECT_THAT(error_of([] { read("[1]"); }), HasSubstr("no hb_vio file"));
  EXPECT_THAT(error_of([] { read(std::string(100'000, '[')); }), HasSubstr("limit of 64"));
}

TEST(Limits, APyramidPastOneIsRefusedWithTheLimitAndTheValue) {
  const auto fault = [](const char* chip, Size input, const CropScale& crop_scale,
                        const char* layers) {
    return error_of([&] {
      ChipLimits::find(chip)->check_pyramid(input, crop_scale, LayerRequests::parse(layers));
    });
  };
  EXPECT_THAT(fault("x2", {3840, 2160}, {}, "base"),
              HasSubstr("layer 0 is 3840x2160, past the limit of 2048x2048"));
  EXPECT_EQ(fault("x2", {3840, 2160}, {.scale = Size{1920, 1080}}, "all"), "nothing was thrown");
  EXPECT_THAT(fault("x2", {640, 480}, {}, "24"), HasSubstr("no layer 24"));
  EXPECT_THAT(fault("X3", {1920, 1080}, {}, "29"),
              HasSubstr("layer 29 is 7676x4316, past the limit of 4096x4096"));
  EXPECT_THAT(fault("x3", {60, 60}, {}, ""), HasSubstr("60x60, under the limit of 64x64"));
  EXPECT_THAT(fault("x3", {640, 480}, {.crop = Rect{7, 0, 100, 100}}, ""), HasSubstr("(7, 0)"));
  EXPECT_THAT(fault("x3", {641, 480}, {}, ""), HasSubstr("even"));
  EXPECT_THAT(fault("x3", {640, 480}, {}, "300x300"), HasSubstr("300x300"));
}

TEST(Limits, ACropPastOneIsRefusedUnlessALayerBringsItWithin) {
  const Picture picture({1280, 720});
  const auto fault = [&](const char* chip, const char* layers, const Box& box, Size input) {
    const LayeredFrame layered{
        picture.image, Pyramid({1280, 720}, plan_layers({1280, 720}, LayerRequests::parse(layers)))
                           .build(picture.image)};
    return error_of(
        [&] { ChipLimits::find(chip)->check_crop(layered, place({.size = input}, {box})); });
  };
  EXPECT_THAT(fault("x2", "", {0, 0, 600, 600}, {112, 112}),
              AllOf(HasSubstr("by 0.19"), HasSubstr("0.5 to 8")));
  EXPECT_EQ(fault("x2", "base", {0, 0, 600, 600}, {112, 112}), "nothing was thrown");
  EXPECT_THAT(fault("x2", "base", {0, 0, 38, 8}, {480, 160}), HasSubstr("by 12.63"));
  EXPECT_THAT(fault("x3", "base", {0, 0, 15, 15}, {112, 112}), HasSubstr("16 to 255"));
  EXPECT_THAT(fault("x3", "base", {0, 0, 224, 224}, {224, 224}), HasSubstr("18431"));
}

}  // namespace
}  // namespace npu
