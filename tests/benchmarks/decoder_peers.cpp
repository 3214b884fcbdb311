// SPDX-License-Identifier: LGPL-2.1-or-later
#include "benchmarks/decoder_peers.h"

#include <cmath>
#include <opencv2/dnn.hpp>
#include <opencv2/imgproc.hpp>

namespace npu {

/// The priors are made once, and only the anchors that pass are decoded.
PeerWork opencv_retinaface(Recorded& recorded) {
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

PeerWork opencv_yolov8(Recorded& recorded, int classes) {
  return [&recorded, classes, rows = cv::Mat(), boxes = std::vector<cv::Rect2d>(),
          scores = std::vector<float>(), kept = std::vector<int>()]() mutable {
    // Classes are moved apart, so that one call suppresses within each.
    constexpr int apart = 4096;
    boxes.clear(), scores.clear(), recorded.theirs.clear();
    cv::transpose(cv::Mat(static_cast<int>(recorded.tensors[0].info.shape[1]),
                          static_cast<int>(recorded.tensors[0].info.shape[2]), CV_32F,
                          recorded.tensors[0].data),
                  rows);
    for (int row = 0; row < rows.rows; ++row) {
      float* values = rows.ptr<float>(row);
      double best = 0;
      cv::Point kind;
      cv::minMaxLoc(cv::Mat(1, classes, CV_32F, values + 4), nullptr, &best, nullptr, &kind);
      if (best < 0.25) continue;
      if (recorded.spec.units == Units::fractions)
        cv::Mat(1, 4, CV_32F, values) *= recorded.size.width;
      boxes.emplace_back(values[0] - values[2] / 2 + kind.x * 1.0 * apart,
                         values[1] - values[3] / 2, values[2], values[3]);
      scores.push_back(static_cast<float>(best));
    }
    cv::dnn::NMSBoxes(boxes, scores, 0, recorded.spec.nms_threshold, kept);
    for (const int i : kept)
      recorded.theirs.push_back(boxes[i] - cv::Point2d(std::round(boxes[i].x / apart) * apart, 0));
  };
}

/// As the publisher's own C++ demo: each cell's best class, and distances only for those that pass.
PeerWork opencv_nanodet(Recorded& recorded) {
  return [&recorded, boxes = std::vector<cv::Rect2d>(), scores = std::vector<float>(),
          kept = std::vector<int>()]() mutable {
    constexpr int apart = 4096;
    boxes.clear(), scores.clear(), recorded.theirs.clear();
    for (int level = 0; level < 3; ++level) {
      const int stride = 8 << level, across = recorded.size.width / stride;
      for (int cell = 0; cell < across * across; ++cell) {
        const float* classes = recorded.floats(level) + ptrdiff_t{80} * cell;
        const float* best = std::max_element(classes, classes + 80);
        if (*best < 0.35F) continue;
        std::array<double, 4> reach{};
        for (int edge = 0; edge < 4; ++edge) {
          const float* logits = recorded.floats(3 + level) + ptrdiff_t{8} * (4 * cell + edge);
          float sum = 0, moment = 0;
          for (int i = 0; i < 8; ++i) {
            const float share = std::exp(logits[i]);
            sum += share;
            moment += share * static_cast<float>(i * stride);
          }
          reach[edge] = moment / sum;
        }
        const auto [row, column] = std::div(cell, across);
        boxes.emplace_back(
            (column + 0.5) * stride - reach[0] + static_cast<double>(best - classes) * apart,
            (row + 0.5) * stride - reach[1], reach[0] + reach[2], reach[1] + reach[3]);
        scores.push_back(*best);
      }
    }
    cv::dnn::NMSBoxes(boxes, scores, 0, recorded.spec.nms_threshold, kept);
    for (const int i : kept)
      recorded.theirs.push_back(boxes[i] - cv::Point2d(std::round(boxes[i].x / apart) * apart, 0));
  };
}

/// PaddleOCR's steps, but the rectangle is grown directly, which saves its polygon clipper.
PeerWork opencv_db(Recorded& recorded) {
  return [&recorded, text = cv::Mat(), contours = std::vector<std::vector<cv::Point>>()]() mutable {
    const cv::Mat map(recorded.size.height, recorded.size.width, CV_32F, recorded.tensors[0].data);
    recorded.theirs.clear();
    cv::compare(map, 0.3, text, cv::CMP_GE);
    cv::findContours(text, contours, cv::RETR_EXTERNAL, cv::CHAIN_APPROX_SIMPLE);
    for (const std::vector<cv::Point>& contour : contours) {
      cv::RotatedRect line = cv::minAreaRect(contour);
      const auto [width, height] = line.size;
      if (std::min(width, height) < 3) continue;
      const cv::Rect bounds = line.boundingRect() & cv::Rect({}, map.size());
      std::array<cv::Point2f, 4> corners;
      line.points(corners.data());
      std::vector<cv::Point> inside;
      for (const cv::Point corner : corners) inside.push_back(corner - bounds.tl());
      cv::Mat mask = cv::Mat::zeros(bounds.size(), CV_8U);
      cv::fillConvexPoly(mask, inside, 1);
      if (cv::mean(map(bounds), mask)[0] < 0.5) continue;
      const float growth = recorded.spec.expansion * width * height / (width + height);
      line.size += cv::Size2f(growth, growth);
      recorded.theirs.emplace_back(line.boundingRect2f() + cv::Point2f(0.5, 0.5));
    }
  };
}

PeerWork opencv_ctc(Recorded& recorded) {
  return [&recorded] {
    const Shape& shape = recorded.tensors[0].info.shape;
    const cv::Mat steps(static_cast<int>(shape[1]), static_cast<int>(shape[2]), CV_32F,
                        recorded.tensors[0].data);
    const std::vector<std::string>& labels = recorded.spec.labels;
    recorded.their_text.clear();
    for (int step = 0, last = 0; step < steps.rows; ++step) {
      cv::Point best;
      cv::minMaxLoc(steps.row(step), nullptr, nullptr, nullptr, &best);
      if (best.x != 0 && best.x != last)
        recorded.their_text += best.x <= std::ssize(labels) ? labels[best.x - 1] : " ";
      last = best.x;
    }
  };
}

}  // namespace npu
