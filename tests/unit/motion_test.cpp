// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/select/motion.h"

#include "support/expect.h"
#include "support/pictures.h"

namespace npu {
namespace motion_test {

/// Blocks of many sizes and grey levels, as in a room.
double room(double x, double y) {
  const auto block = [&](double width, double height) {
    const auto hash =
        static_cast<uint32_t>(std::floor(x / width) * 73 + std::floor(y / height) * 151 + 9000);
    return static_cast<double>(hash * hash * 2654435761U >> 26);
  };
  return 40 + 1.5 * block(57, 41) + block(23, 31);
}

class Camera {
 public:
  explicit Camera(MotionRules rules = {}) : detector_(std::move(rules)) {}

  /// Shows a picture, which may have a white square in it.
  Motion show(const std::function<double(double, double)>& level, const Box& square = {}) {
    picture_.paint([&](double x, double y, int channel) {
      const bool inside = x > square.x && x < square.right() && y > square.y && y < square.bottom();
      return channel > 0 ? 128 : inside ? 250 : level(x, y);
    });
    return detector_.update({picture_.image}, 1.F / 30);
  }

 private:
  Picture picture_{{400, 240}};
  MotionDetector detector_;
};

bool is_still(const Motion& motion) { return motion.boxes.empty() && !motion.camera_moved; }

TEST(Motion, EveryInstructionSetSubtractsTheSameBackground) {
  constexpr int count = 2 * Taps::padding;
  const auto model_after = [](const Kernels& kernels) {
    std::mt19937 random(1);
    std::vector<uint8_t> luma(count), model(4 * count);
    for (int frame = 0; frame < 60; ++frame) {
      for (uint8_t& level : luma) level += random() % 12 == 0 ? random() : random() % 5 - 2;
      kernels.subtract_background(
          luma.data(), count, 12,
          {&model[0], &model[count], &model[2 * count], &model[3 * count], 6});
    }
    return model;
  };
  for (const Kernels* kernels : supported_kernels())
    EXPECT_EQ(model_after(*kernels), model_after(scalar_kernels())) << kernels->name;
}

TEST(Motion, FollowsAnObjectAndForgetsItOnceItStands) {
  Camera camera;
  EXPECT_TRUE(camera.show(room).restarted);
  Box square{20, 100, 40, 40};
  for (int frame = 0; frame < 12; ++frame) {
    square.x += 12;
    const Motion motion = camera.show(room, square);
    ASSERT_EQ(motion.boxes.size(), 1U);
    EXPECT_GT(iou(motion.boxes[0], square), 0.6F);
  }
  for (int frame = 0; frame < 6; ++frame) camera.show(room, square);
  EXPECT_TRUE(is_still(camera.show(room, square)));
}

TEST(Motion, IgnoresNoiseButSeesThroughIt) {
  std::mt19937 random(1);
  std::normal_distribution<double> noise(0, 12);
  const auto noisy = [&](double x, double y) { return room(x, y) + noise(random); };
  Camera camera;
  for (int frame = 0; frame < 10; ++frame) EXPECT_TRUE(is_still(camera.show(noisy))) << frame;
  EXPECT_EQ(camera.show(noisy, {200, 100, 24, 24}).boxes.size(), 1U);
}

TEST(Motion, IgnoresAChangeOfExposureButSeesThroughIt) {
  Camera camera;
  double gain = 1;
  const auto exposed = [&](double x, double y) { return gain * room(x, y); };
  for (const double next : {1.0, 1.03, 1.06, 1.4, 1.0, 0.6}) {
    gain = next;
    EXPECT_TRUE(is_still(camera.show(exposed))) << gain;
  }
  gain = 0.8;
  EXPECT_EQ(camera.show(exposed, {200, 100, 24, 24}).boxes.size(), 1U);
}

TEST(Motion, IgnoresASwitchToNightMode) {
  // An infrared lamp lights the middle most.
  const auto night = [](double x, double y) {
    return room(x, y) * (1.3 - std::hypot(x - 200, y - 120) / 230);
  };
  Camera camera;
  camera.show(room);
  for (int frame = 0; frame < 3; ++frame) EXPECT_TRUE(is_still(camera.show(night))) << frame;
}

TEST(Motion, NoticesACameraThatTurnsSlowlyOrFastAndThenStops) {
  for (const double speed : {0.5, 4.0, 40.0}) {
    Camera camera;
    double shift = 0;
    const auto panned = [&](double x, double y) { return room(x + shift, y); };
    for (int frame = 0; frame < 10; ++frame) {
      shift += speed;
      EXPECT_TRUE(camera.show(panned).camera_moved || frame < 4) << speed << " at " << frame;
    }
    for (int frame = 0; frame < 6; ++frame) camera.show(panned);
    EXPECT_TRUE(is_still(camera.show(panned))) << speed;
  }
}

TEST(Motion, ALargeObjectIsNeitherTheCameraNorTheLight) {
  Camera camera;
  camera.show(room);
  const Box body{20, 30, 150, 210};
  const Motion motion = camera.show(room, body);
  ASSERT_EQ(motion.boxes.size(), 1U);
  EXPECT_GT(iou(motion.boxes[0], body), 0.8F);
}

TEST(Motion, IgnoresWhatIsExcluded) {
  Camera camera({.excluded = {{{0, 0}, {200, 0}, {0, 240}}}});
  camera.show(room);
  EXPECT_TRUE(is_still(camera.show(room, {20, 20, 40, 40})));
  EXPECT_EQ(camera.show(room, {150, 180, 40, 40}).boxes.size(), 1U);
}

TEST(Motion, TakesFramesOfAnySize) {
  std::mt19937 random(1);
  MotionDetector detector;
  for (const Size size : {Size{2, 2}, {3, 5}, {8192, 2}, {2, 8192}, {321, 7}, {1001, 333}}) {
    Picture picture(size);
    EXPECT_TRUE(detector.update({picture.noise(random).image}, 0.1F).restarted);
    EXPECT_TRUE(is_still(detector.update({picture.image}, 0.1F)));
    for (const Box& box : detector.update({picture.noise(random).image}, 0.1F).boxes)
      EXPECT_EQ(box.intersection(Box::of(size)).area(), box.area());
  }
}

}  // namespace motion_test
}  // namespace npu
