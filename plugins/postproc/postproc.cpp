// SPDX-License-Identifier: LGPL-2.1-or-later
// npupostproc: ... ! npuinfer model=retinaface ! npupostproc threshold=0.8 ! ...
#include "base/registration.h"
#include "npu/postprocess/postprocessor.h"

namespace npu {
namespace {

struct PostprocSettings {
  std::string select;
  std::string decoder;
  double threshold = -1;
  double nms_threshold = -1;
  int top_k = -1;
  std::string labels;
};

class PostprocElement : public ElementWith<PostprocSettings> {
 public:
  using ElementWith::ElementWith;

  void apply_settings() override {
    const auto now = settings();
    postprocessor_.emplace(
        DecoderOverrides{
            lower(now->decoder), unless_negative<float>(now->threshold),
            unless_negative<float>(now->nms_threshold), unless_negative<int>(now->top_k),
            now->labels.empty() ? std::vector<std::string>() : read_labels(now->labels)},
        Selection(now->select));
  }

  void flush() override {
    if (postprocessor_) postprocessor_->forget_tracks();
  }

  void process(GstBuffer* buffer) override {
    const auto inferences = Meta<Inferences>::take(buffer);
    if (!inferences) {
      warn_once(
          "There are no tensors to decode. npupostproc must follow an npuinfer, with no converter "
          "or scaler between them.");
      return;
    }

    Results results = results_of(buffer);
    if (!postprocessor_->apply(*inferences, results)) {
      warn_once(fmt::format(
          "The model {} gave NaN, infinity or an embedding of zeros, which is ignored. Check the "
          "mean and scale in its card.",
          inferences->model->card.name));
    }
    if (const std::string stray = postprocessor_->stray_selection(); !stray.empty())
      warn_once(stray);
    write_results(buffer, std::move(results));
  }

 private:
  std::optional<Postprocessor> postprocessor_;
};

}  // namespace

ElementClass postproc_class() {
  return {
      .type_name = "GstNpuPostproc",
      .title = "Tensor decoder",
      .description =
          "Turns a model's tensors into objects, classes, keypoints, masks or embeddings, as its "
          "card says",
      .sink_caps = any_video_caps,
      .properties =
          {
              property("select", &PostprocSettings::select,
                       "Labels of the objects to keep, with commas between; all if unset"),
              property("decoder", &PostprocSettings::decoder,
                       "The decoder's type; the card's if unset"),
              property("threshold", &PostprocSettings::threshold,
                       "The least score of a detection; -1 is the card's", -1.0, 1.0),
              property("nms-threshold", &PostprocSettings::nms_threshold,
                       "Boxes that overlap more are one object; -1 is the card's", -1.0, 1.0),
              property("top-k", &PostprocSettings::top_k,
                       "Keep this many results of each inference; 0 is all, -1 the card's", -1,
                       G_MAXINT),
              property("labels", &PostprocSettings::labels,
                       "A file with a label on each line; the card's if unset"),
          },
      .create = create<PostprocElement>};
}

}  // namespace npu
