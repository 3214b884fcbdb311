// SPDX-License-Identifier: LGPL-2.1-or-later
// Decoding and suppression, on tensors that the real models gave for real photographs.
#include <cmath>
#include <filesystem>
#include <opencv2/dnn.hpp>

#include "benchmarks/comparison.h"
#include "check/harness.h"
#include "npu/decode/decoder.h"
#include "npu/decode/registry.h"

namespace npu {
namespace {

struct Recorded {
  DecoderSpec spec;
  Size size;
  std::vector<Tensor> tensors;
  std::vector<Object> ours;
  std::vector<cv::Rect2d> theirs;

  const float* floats(size_t output) const {
    return reinterpret_cast<const float*>(tensors[output].data);
  }
  Work decoding() {
    return [this, decoder = require_decoder(spec.type).decode] {
      ours = decoder({spec, size, tensors}).objects;
    };
  }

  /// The largest distance from one of our boxes to the peer's nearest box, in pixels.
  double difference() const {
    double furthest = ours.size() == theirs.size() && !ours.empty() ? 0 : 1e9;
    for (const Object& object : ours) {
      double nearest = 1e9;
      for (const cv::Rect2d& box : theirs) {
        nearest = std::min(
            nearest, std::abs(box.x - object.box.x) + std::abs(box.br().y - object.box.bottom()));
      }
      furthest = std::max(furthest, nearest);
    }
    return furthest;
  }
};

Recorded& record(const std::string& model, const std::string& picture) {
  const TestPipeline launch(
      fmt::format("filesrc location=\"{}\" ! jpegdec ! npupyramid ! npuinfer model={} "
                  "reshape=false ! fakesink name=sink",
                  picture, model));
  auto& recorded = keep<Recorded>();
  launch.on_frames("sink", "sink", [&](Buffer& frame) {
    const auto made = Meta<Inferences>::find(frame.get());
    recorded = {made->model->card.decoder, made->runs.at(0).placement.input,
                made->runs.at(0).outputs};
  });
  if (const std::string end = launch.play_to_end(); end != "EOS") throw Error("{}", end);
  return recorded;
}

/// The priors are made once, and only the anchors that pass are decoded.
Work opencv_retinaface(Recorded& recorded) {
  std::vector<cv::Vec3f> priors;
  for (const auto [stride, side] : {std::array{8, 16}, {16, 64}, {32, 256}}) {
    for (int i = 0, across = 640 / stride; i < 2 * across * across; ++i) {
      const int row = i / 2 / across;
      priors.emplace_back((i / 2 % across + 0.5) * stride, (row + 0.5) * stride, side << i % 2);
    }
  }
  return [&recorded, priors, boxes = std::vector<cv::Rect2d>(), scores = std::vector<float>(),
          rows = std::vector<int>(), kept = std::vector<int>(),
          points = std::vector<cv::Point2f>()]() mutable {
    boxes.clear(), scores.clear(), rows.clear(), points.clear(), recorded.theirs.clear();
    const float* all_scores = recorded.floats(1);
    for (int row = 0; row < 16800; ++row) {
      if (all_scores[2 * row + 1] < 0.6F) continue;
      const float* by = recorded.floats(0) + 4 * row;
      const cv::Vec3f& prior = priors[row];
      const float width = prior[2] * std::exp(0.2F * by[2]),
                  height = prior[2] * std::exp(0.2F * by[3]);
      boxes.emplace_back(prior[0] + 0.1F * by[0] * prior[2] - width / 2,
                         prior[1] + 0.1F * by[1] * prior[2] - height / 2, width, height);
      scores.push_back(all_scores[2 * row + 1]);
      rows.push_back(row);
    }
    cv::dnn::NMSBoxes(boxes, scores, 0, 0.4F, kept);
    for (const int i : kept) {
      recorded.theirs.push_back(boxes[i]);
      const cv::Vec3f& prior = priors[rows[i]];
      const float* by = recorded.floats(2) + 10 * rows[i];
      for (int k = 0; k < 10; k += 2)
        points.emplace_back(prior[0] + 0.1F * by[k] * prior[2],
                            prior[1] + 0.1F * by[k + 1] * prior[2]);
    }
  };
}

Work opencv_yolov8(Recorded& recorded) {
  return [&recorded, rows = cv::Mat(), boxes = std::vector<cv::Rect2d>(),
          scores = std::vector<float>(), kept = std::vector<int>()]() mutable {
    // Classes are moved apart, so that one call suppresses within each.
    constexpr int apart = 4096;
    boxes.clear(), scores.clear(), recorded.theirs.clear();
    cv::transpose(cv::Mat(84, static_cast<int>(recorded.tensors[0].info.shape[2]), CV_32F,
                          recorded.tensors[0].data),
                  rows);
    for (int row = 0; row < rows.rows; ++row) {
      float* values = rows.ptr<float>(row);
      double best = 0;
      cv::Point kind;
      cv::minMaxLoc(cv::Mat(1, 80, CV_32F, values + 4), nullptr, &best, nullptr, &kind);
      if (best < 0.25) continue;
      boxes.emplace_back(values[0] - values[2] / 2 + kind.x * 1.0 * apart,
                         values[1] - values[3] / 2, values[2], values[3]);
      scores.push_back(static_cast<float>(best));
    }
    cv::dnn::NMSBoxes(boxes, scores, 0, 0.7F, kept);
    for (const int i : kept)
      recorded.theirs.push_back(boxes[i] - cv::Point2d(std::round(boxes[i].x / apart) * apart, 0));
  };
}

Comparison against_peer(const char* name, double target, Recorded& recorded, const char* peer,
                        Work work) {
  return {name, target, recorded.decoding(), {{peer, std::move(work), [&recorded] {
                                                 return recorded.difference();
                                               }}}};
}

Comparison every_anchor(const char* name, const Recorded& usual) {
  auto& flooded = keep<Recorded>(usual);
  flooded.spec.threshold = 0;
  return {name, 0, flooded.decoding(), {}};
}

}  // namespace

std::vector<Comparison> decoder_comparisons() {
  const char* variable = std::getenv("GST_NPU_ASSETS");
  if (!variable) return {};
  const std::string assets = variable;
  gst_init(nullptr, nullptr);
  setenv("GST_NPU_MODEL_PATH", variable, 1);
  const std::string group = std::filesystem::directory_iterator(assets + "/data/crowd")->path();
  Recorded& few = record("retinaface", assets + "/data/demo/two_people.jpg");
  Recorded& crowd = record("retinaface", group);
  Recorded& objects = record("yolov8n", assets + "/data/coco/images/000000000009.jpg");
  const char* usual = "threshold first, NMSBoxes";
  return {against_peer("decode-retinaface", 5, few, usual, opencv_retinaface(few)),
          against_peer("decode-retinaface-crowd", 5, crowd, usual, opencv_retinaface(crowd)),
          against_peer("decode-yolov8", 15, objects, "transpose, minMaxLoc, NMSBoxes",
                       opencv_yolov8(objects)),
          every_anchor("decode-retinaface-every-anchor", few),
          every_anchor("decode-yolov8-every-anchor", objects)};
}

}  // namespace npu
