// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "npu/detect/schedule.h"
#include "npu/postprocess/postprocessor.h"
#include "npu/select/motion.h"
#include "npu/select/search.h"

namespace npu {

struct DetectRules {
  DecoderOverrides decoder;
  TrackRules tracks;  ///< Its selection also says which objects are kept.
  int scan_interval = 60;
};

/// Throws unless the model finds objects in one picture, and can give the selected labels.
void require_detector(Card card, const DecoderOverrides& overrides, const Selection& selection);

/// The loop of motion, detection and tracking for one stream.
class Detector {
 public:
  /// Runs the model on views of one picture, and waits. Returns no run if the wait was cancelled.
  using Infer = std::function<Inferences(const std::shared_ptr<const LayeredFrame>&,
                                         std::vector<Inference>, bool is_mosaic)>;

  /// One frame, and the model to run on it.
  struct Input {
    std::shared_ptr<const Model> model;
    Infer infer;
    std::shared_ptr<const LayeredFrame> layered;
    float seconds;  ///< Since the frame before.
    Load load;
    /// A blur asks for this. The frame is then searched at every scale, or else skipped.
    std::optional<Search> search;
  };

  /// Throws for bad rules, and then changes nothing.
  void configure(DetectRules rules);
  /// Adds a stage and its tracked objects to the results. It uses their motion if they have any.
  DetectorRuns detect(const Input& input, Results& results);
  /// Forgets the earlier frames.
  void flush();

 private:
  /// An object that scores too little for a track.
  struct Untracked {
    LastSeen last;
    int frames_since_moved = 0;  ///< It stays 0 until the object moves.
  };
  /// The work on one frame.
  struct Pass {
    const Input& input;
    Stage& stage;
    DetectorRuns runs;
    std::vector<Object> withheld;  ///< What only a blur's search has found.
    std::vector<ViewDetection> detections;
    std::vector<Box> searched;  ///< What was seen at the scale of a scan, or larger.
    bool scanned = false;
  };

  void prepare_for(const std::shared_ptr<const Model>& model, const LayeredFrame& layered);
  std::vector<Object> run(Pass& pass, const std::shared_ptr<const LayeredFrame>& picture,
                          std::vector<Inference> views);
  void scan(Pass& pass);
  void detect_in_windows(Pass& pass, std::vector<Window> windows);
  void recheck(Pass& pass, const DetectionPlan& plan, std::span<const TrackState> tracks);
  void repeat_untracked(const Pass& pass, const Motion& motion, Results& results);

  DetectRules rules_;
  Postprocessor postprocessor_;
  Tracker tracker_;
  std::vector<Untracked> untracked_;
  SceneChangeDetector scene_;
  MotionDetector motion_;
  Schedule schedule_;
  ImageResizer resizer_;
  MemoryPool mosaics_;

  // These are derived from the model and the frame's size.
  std::shared_ptr<const Model> model_;
  Size frame_;
  double pixel_aspect_ = 1;
  Placement scan_;
  std::vector<Size> mosaic_sizes_;
};

}  // namespace npu
