// SPDX-License-Identifier: LGPL-2.1-or-later
// npupyramid's framing, formats and pads, npuresizer's regions and crops, and the overlay's layer.
#include "check/harness.h"
#include "npu/publish/json_lines.h"
#include "support/pictures.h"

namespace npu {
namespace ipu_test {

const GstVideoInfo hd = video({1280, 720});
const std::vector<Patch> faces{{{200, 100, 160, 160}, red}, {{800, 400, 240, 240}, blue}};
const std::string hd_source =
    "videotestsrc name=source num-buffers=3 ! video/x-raw,format=NV12,width=1280,height=720 ! ";

void show_faces(const TestPipeline& launch) {
  launch.on_frames("source", "src", [](Buffer& buffer) { paint(buffer.get(), hd, faces); });
}

GstVideoInfo caps_of(GstPad* pad) {
  GstVideoInfo info;
  gst_video_info_from_caps(&info, Caps(gst_pad_get_current_caps(pad)).get());
  return info;
}

/// Collects what reaches a sink.
struct Collected {
  Collected(const TestPipeline& launch, const char* sink) {
    const ObjectRef<GstPad> pad(gst_element_get_static_pad(launch.element(sink).get(), "sink"));
    launch.on_frames(sink, "sink", [this, watched = pad.get()](Buffer& buffer) {
      info = caps_of(watched);
      frames.emplace_back(gst_buffer_ref(buffer.get()));
    });
  }

  std::shared_ptr<const LayeredFrame> layered(size_t index) const {
    return map_layered_frame(frames.at(index).get(), info);
  }

  GstVideoInfo info{};
  std::vector<Buffer> frames;
};

TEST(Ipu, CropThenScaleMakeLayer0) {
  Harness harness("npupyramid name=ipu crop=640,240,640,480 scale=160x120 ! " + detect, hd);
  EXPECT_TRUE(
      near(results_on(harness.run(frame_of(hd, faces))).objects.at(0).box, {40, 40, 60, 60}, 1));
  EXPECT_EQ(size_of(caps_of(harness.get()->sinkpad)), (Size{160, 120}));

  harness.set("ipu", "crop", "100,0,400,300");
  harness.set("ipu", "scale", "");
  EXPECT_TRUE(near(results_on(harness.run(frame_of(hd, faces))).objects.at(0).box,
                   {100, 100, 160, 160}, 1));
  EXPECT_EQ(size_of(caps_of(harness.get()->sinkpad)), (Size{400, 300}));
}

TEST(Ipu, WebcamFormatsBecomeTheSameNv12) {
  for (const Size size : {Size{640, 480}, Size{321, 241}}) {
    Picture picture(size);
    picture.waves();
    const Buffer nv12 = frame_of(video(size), picture.image);
    for (const char* format : {"I420", "YUY2", "NV21"}) {
      Harness harness(
          fmt::format(
              "videoconvert chroma-mode=none ! video/x-raw,format={} ! npupyramid layers=base",
              format),
          video(size));
      const Buffer out = harness.run(Buffer(gst_buffer_ref(nv12.get())));
      const GstVideoInfo info = caps_of(harness.get()->sinkpad);
      EXPECT_STREQ(info.finfo->name, "NV12");
      EXPECT_TRUE(same_pixels(map_layered_frame(out.get(), info)->frame, picture.image))
          << format << " " << size;
      EXPECT_EQ(GST_BUFFER_DURATION(out.get()), GST_SECOND / 30);
    }
  }
}

TEST(Ipu, CropMetaCountsInEveryFormat) {
  Picture picture({128, 128});
  picture.waves();
  for (const GstVideoFormat format :
       {GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_YUY2, GST_VIDEO_FORMAT_NV21}) {
    const std::string convert =
        fmt::format("videoconvert chroma-mode=none ! capsfilter caps=video/x-raw,format={}",
                    gst_video_format_to_string(format));
    Buffer in = Harness(convert, video({128, 128})).run(frame_of(video({128, 128}), picture.image));
    make_writable(in);
    gst_buffer_add_video_meta(in.get(), GST_VIDEO_FRAME_FLAG_NONE, format, 128, 128);
    GstVideoCropMeta* crop = gst_buffer_add_video_crop_meta(in.get());
    crop->x = crop->y = 32;
    crop->width = crop->height = 64;
    GstVideoInfo info;
    gst_video_info_set_format(&info, format, 64, 64);
    const Buffer out = Harness("npupyramid", info).run(std::move(in));
    EXPECT_TRUE(same_pixels(map_layered_frame(out.get(), video({64, 64}))->frame,
                            picture.image.crop({32, 32, 64, 64})));
  }
}

TEST(Ipu, ALayerThatGoesMissingCostsAWarningAndNoFrame) {
  Harness harness("npupyramid ! npuoverlay name=overlay layer=4", hd);
  harness.run(frame_of(hd, faces));
  harness.set("overlay", "layer", "20");
  EXPECT_EQ(map_layered_frame(harness.run(frame_of(hd, faces)).get(), video({640, 360}))
                ->frame.luma.row(90)[140],
            81);
  EXPECT_THAT(harness.messages(GST_MESSAGE_WARNING), ElementsAre(HasSubstr("no layer 20")));
}

TEST(Ipu, MakesTheLayersThatModelsBehindATeeNeed) {
  TestPipeline launch(
      hd_source +
      "npupyramid ! tee name=t t. ! queue ! npuinfer model=squares.onnx ! fakesink name=sink"
      " t. ! queue ! npuinfer model=echo-nv12.onnx ! fakesink");
  const Collected out(launch, "sink");
  ASSERT_EQ(launch.play_to_end(), "EOS");
  const auto of_size = [](Size size) {
    return testing::ResultOf([](const Layer& layer) { return layer.image.size(); }, size);
  };
  EXPECT_THAT(out.layered(0)->layers,
              ElementsAre(of_size({640, 360}), of_size({320, 180}), of_size({320, 240})));
}

TEST(Ipu, ALayerPadGivesTheLayersOwnMemory) {
  TestPipeline launch(hd_source +
                      "npupyramid name=p ! fakesink name=frames p.layer_5 ! queue ! fakevideosink "
                      "sync=false name=layer"
                      " p.layer_9 ! queue ! fakesink async=false name=plain");
  show_faces(launch);
  const Collected frames(launch, "frames"), layer(launch, "layer"), plain(launch, "plain");
  ASSERT_EQ(launch.play_to_end(), "EOS");
  ASSERT_EQ(layer.frames.size(), 3U);
  const std::vector<Layer> made = frames.layered(2)->layers;
  EXPECT_EQ(size_of(layer.info), (Size{538, 302}));
  EXPECT_EQ(layer.layered(2)->frame.luma.data, made.at(1).image.luma.data);
  EXPECT_EQ(GST_BUFFER_PTS(layer.frames[2].get()), GST_BUFFER_PTS(frames.frames[2].get()));
  // fakesink knows no strides but the default, which is not the layer's.
  EXPECT_TRUE(same_pixels(plain.layered(2)->frame, made.at(3).image));
  EXPECT_EQ(gst_buffer_get_size(plain.frames[2].get()), plain.info.size);
}

TEST(Ipu, TheOverlayCanGiveALayerForASubStream) {
  TestPipeline launch(hd_source + "npupyramid ! " + detect +
                      " ! npuoverlay layer=6 ! fakesink name=sink");
  show_faces(launch);
  const Collected out(launch, "sink");
  ASSERT_EQ(launch.play_to_end(), "EOS");
  EXPECT_EQ(size_of(out.info), (Size{454, 256}));
  const Box box = results_on(out.frames.at(2)).objects.at(1).box;
  EXPECT_TRUE(near(box, {284.4F, 142.2F, 85.3F, 85.3F}, 2));
  EXPECT_GT(out.layered(2)->frame.luma.row(200)[static_cast<int>(box.x)], 170);
}

TEST(Ipu, WhatIsPastALimitIsAnErrorThatNamesBoth) {
  const std::vector<std::array<const char*, 3>> cases{
      {"videoscale ! video/x-raw,width=8200,height=16 ! npupyramid", "8200x16", "8192"},
      {"npupyramid crop=1000,0,400,400", "400x400 at (1000, 0)", "1280x720"},
      {"npupyramid scale=9000x100", "9000x100", "8192"},
      {"npupyramid scale=2560x1440 limits=x2", "2560x1440", "2048x2048"},
      {"npupyramid name=p p.layer_20 ! fakesink async=false p.src", "layer 20", "48x32"},
      {"npupyramid ! npuoverlay layer=20", "layer 20", "48x32"},
      {"npuresizer tiles=40x2", "40x2", "16"},
      {"npuresizer roi=1200,0,100,100", "100x100 at (1200, 0)", "1280x720"},
      {"npuresizer roi=0,0,20,20 limits=x2 ! npuinfer model=squares.onnx", "12.80", "0.5 to 8"}};
  for (const auto& [elements, value, limit] : cases) {
    EXPECT_THAT(TestPipeline(hd_source + elements + " ! fakesink").play_to_end(),
                AllOf(HasSubstr(value), HasSubstr(limit)));
  }
}

TEST(Regions, TilesFindWhatTheWholeFrameIsTooCoarseForAndMergeIt) {
  const GstVideoInfo large = video({4096, 2048});
  const std::vector<Patch> patches{{{996, 500, 8, 8}, red}, {{1990, 950, 120, 120}, green}};
  const auto found = [&](const std::string& resizer) {
    return results_on(
        Harness("npupyramid ! " + resizer + detect, large).run(frame_of(large, patches)));
  };
  EXPECT_EQ(found("").objects.size(), 1U);
  const Results tiled = found("npuresizer tiles=8x4 ! ");
  ASSERT_EQ(tiled.objects.size(), 2U) << result_line({}, tiled, {});
  EXPECT_TRUE(tiled.inferred());
  EXPECT_FALSE(tiled.objects[0].parent);
  // The tiny model sees whole pixels, and in a tile each of its pixels is 2.42 of the frame's.
  for (size_t i = 0; i < 2; ++i)
    EXPECT_TRUE(near(tiled.objects[i].box, Box::of(patches[i].rect), 2.42F));
}

TEST(Regions, FixedOnesAreAllThatAModelSees) {
  const auto run = [](const std::string& stage) {
    return results_on(Harness("npuresizer roi=\"780,380,280,280;0,0,100,100\" ! " + stage, hd)
                          .run(frame_of(hd, faces)))
        .objects;
  };
  const std::vector<Object> detected = run(detect);
  ASSERT_EQ(detected.size(), 1U);
  EXPECT_TRUE(near(detected[0].box, Box::of(faces[1].rect), 1));
  const Object embedded = run(embed).at(0);
  EXPECT_EQ(embedded.label, "region");
  EXPECT_EQ(colour_of(embedded), 2);
}

TEST(Crops, AreSizedByTheirCapsOrElseByTheNextModel) {
  for (const auto& [caps, size] :
       {std::pair("", Size{32, 32}), {"video/x-raw,width=71,height=73 ! ", {71, 73}}}) {
    TestPipeline launch(hd_source + "npupyramid ! " + detect + " ! npuresizer name=r ! " + embed +
                        " ! fakesink r.crops ! queue ! " + caps +
                        "fakesink name=crops async=false");
    show_faces(launch);
    const Collected crops(launch, "crops");
    ASSERT_EQ(launch.play_to_end(), "EOS");
    ASSERT_EQ(crops.frames.size(), 6U);
    EXPECT_EQ(size_of(crops.info), size);
    EXPECT_EQ(GST_BUFFER_OFFSET(crops.frames[5].get()), 1U);
    EXPECT_EQ(crops.layered(4)->frame.luma.row(size.height - 3)[2], 81);
    EXPECT_EQ(crops.layered(5)->frame.luma.row(2)[size.width - 3], 41);
  }
}

TEST(Crops, IntoJpegencWithNoFaceInSightPrerollsAndEnds) {
  TestPipeline launch(
      hd_source + detect +
      " ! npuresizer name=r ! fakesink r.crops ! queue ! jpegenc ! fakesink name=crops "
      "async=false");
  launch.set("source", "pattern", "black");
  const Collected crops(launch, "crops");
  EXPECT_TRUE(launch.go(GST_STATE_PAUSED));
  EXPECT_EQ(launch.play_to_end(), "EOS");
  EXPECT_THAT(crops.frames, IsEmpty());
}

TEST(Crops, FollowAFlushingSeek) {
  TestPipeline launch(
      hd_source + detect +
      " ! npuresizer name=r ! fakesink r.crops ! queue ! fakesink name=crops async=false");
  launch.set("source", "num-buffers", "-1");
  show_faces(launch);
  std::atomic<GstClockTime> last{0};
  launch.on_frames("crops", "sink", [&](Buffer& crop) { last = GST_BUFFER_PTS(crop.get()); });
  ASSERT_TRUE(launch.go(GST_STATE_PLAYING));
  ASSERT_TRUE(gst_element_seek_simple(launch.get(), GST_FORMAT_TIME, GST_SEEK_FLAG_FLUSH,
                                      9000 * GST_SECOND));
  EXPECT_TRUE(eventually([&] { return last >= 9000 * GST_SECOND; }));
  ASSERT_TRUE(launch.go(GST_STATE_NULL));
}

}  // namespace ipu_test
}  // namespace npu
