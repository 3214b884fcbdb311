// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/matcher.h"

#include <random>

#include "npu/analytics/visits.h"
#include "npu/gallery/match.h"
#include "npu/model/catalogue.h"
#include "npu/model/model.h"
#include "npu/select/view_quality.h"
#include "support/expect.h"

namespace npu {
namespace {

/// The embeddings here are made up, so a nuisance that was fitted on real ones does not apply.
Card card_without_nuisance(const std::string& name) {
  Card card = load_card(name);
  card.decoder.nuisance.reset();
  return card;
}

std::shared_ptr<const Model> built_in_model(const std::string& name) {
  return std::make_shared<Model>(Model{card_without_nuisance(name), "sum"});
}

/// One tracked face in front of a gallery of Ada and Bob, who lie on the first two axes.
class DoorTrack {
 public:
  explicit DoorTrack(const std::string& requirement = "", std::optional<float> threshold = {})
      : matcher_("", {.threshold = threshold, .requirement = Requirement(requirement)}) {}

  /// Returns the name after this view, or "-".
  std::string see(std::vector<float> values, float quality = 1, const char* liveness = nullptr,
                  bool repeated = false) {
    normalise(values);
    Results results = empty_frame();
    Object& face = results.objects.emplace_back(Object{
        .embeddings = {{embedder_, values, repeated, quality}}, .track_key = TrackKey{1, 1}});
    if (liveness)
      face.attributes.push_back(
          {liveness_, std::vector<Class>{{0, liveness, 0.9F}}, stale_liveness});
    matcher_.name(results, gallery_, frames_++ / fps);
    note_events(results);
    return face.identity.value_or(Identity{"-"}).name;
  }

  void hide(int frames) {
    for (int frame = 0; frame < frames; ++frame) {
      Results results = empty_frame();
      matcher_.name(results, gallery_, frames_++ / fps);
      note_events(results);
    }
  }

  double fps = 30;
  bool stale_liveness = false;
  std::string events;
  std::vector<int64_t> visits;

 private:
  Results empty_frame() const {
    return {.stages = {{embedder_}, {liveness_}}, .trackers = 1, .live_tracks = {{1, 1}}};
  }

  void note_events(const Results& results) {
    for (const TrackEvent& event : generator_.update(results, seconds_++)) {
      events += fmt::format("{} {}, ", TrackEvent::kind_names.of(event.kind), event.seconds);
      visits.push_back(event.visit);
    }
  }

  EventGenerator generator_;
  int seconds_ = 0, frames_ = 0;
  std::shared_ptr<const Model> embedder_ = built_in_model("mobilefacenet"),
                               liveness_ = built_in_model("liveness");
  std::shared_ptr<const GalleryIndex> gallery_ = std::make_shared<GalleryIndex>(Gallery::Contents{
      GalleryModel{"", "sum"}, {{"Ada", "", {1, 0, 0, 0, 0}}, {"Bob", "", {0, 1, 0, 0, 0}}}});
  Matcher matcher_;
};

TEST(Impostors, GiveTheThresholdForAGallerysSize) {
  const Impostors impostors({{1e-4, 0.4F}, {0.01, 0.2F}, {1e-5, 0.45F}});
  EXPECT_NEAR(impostors.reached_by(1e-3), 0.3, 1e-6);
  EXPECT_NEAR(impostors.threshold(0.01, 1000), 0.45, 1e-3);
  EXPECT_NEAR(impostors.threshold(0.01, 100'000), 0.55, 1e-3);
  EXPECT_EQ(impostors.threshold(0.01, 3), impostors.threshold(0.01, 100));
  EXPECT_NEAR(impostors.false_accepts(impostors.threshold(0.02, 500), 500), 0.02, 1e-4);
  EXPECT_EQ(impostors.false_accepts(-1, 500), 1);
  EXPECT_THAT(error_of([] { Impostors({{0.1, 0.3F}, {0.01, 0.2F}}); }),
              HasSubstr("higher similarity"));
}

TEST(Matcher, NamesFromViewsThatAreEachTooWeak) {
  DoorTrack track;
  EXPECT_EQ(track.see({0.39F, 0, 0.92F, 0, 0}), "-");
  EXPECT_EQ(track.see({0.39F, 0, 0.2F, 0.9F, 0}), "Ada");
}

TEST(Matcher, AViewTooPoorToJudgeNeitherGivesNorTakesAName) {
  DoorTrack track;
  EXPECT_EQ(track.see({1, 0, 0, 0, 0}, 0), "-");
  EXPECT_EQ(track.see({1, 0, 0, 0, 0}), "Ada");
  EXPECT_EQ(track.see({0, 1, 0, 0, 0}, 0), "Ada");
}

TEST(Matcher, APoorViewWeighsLessThanAGoodOne) {
  DoorTrack track;
  EXPECT_EQ(track.see({1, 0.3F, 0, 0, 0}), "Ada");
  for (int view = 0; view < 3; ++view) EXPECT_EQ(track.see({0.3F, 1, 0, 0, 0}, 0.1F), "Ada");
}

TEST(Matcher, ATrackThatGoesOverToAStrangerLosesItsNameAtOnce) {
  DoorTrack track;
  for (int view = 0; view < 8; ++view) track.see({1, 0, 0, 0, 0});
  EXPECT_EQ(track.see({0.1F, 0, 1, 0, 0}), "-");
}

TEST(Matcher, WhoeverTakesOverALostTrackGetsNeitherItsNameNorItsVisit) {
  DoorTrack track;
  for (int view = 0; view < 3; ++view) track.see({1, 0, 0, 0, 0});
  track.hide(5);
  EXPECT_EQ(track.see({0, 0, 1, 0, 0}, 0), "-");
  EXPECT_EQ(track.see({0, 0, 1, 0, 0}), "-");
  EXPECT_EQ(track.events, "appeared 0, named 0, left 2, appeared 1, ");
  EXPECT_EQ(track.visits, (std::vector<int64_t>{1, 1, 1, 2}));
}

TEST(Matcher, ANameOutlastsAGapOfATenthOfASecondAtAnyFrameRate) {
  const auto name_after_gap = [](double fps, int frames) {
    DoorTrack track;
    track.fps = fps;
    track.see({1, 0, 0, 0, 0});
    track.hide(frames);
    return track.see({1, 0, 0, 0, 0}, 1, nullptr, true);
  };
  EXPECT_EQ(name_after_gap(60, 6), "Ada");
  EXPECT_EQ(name_after_gap(60, 12), "-");
  EXPECT_EQ(name_after_gap(10, 1), "Ada");
  EXPECT_EQ(name_after_gap(10, 2), "-");
  EXPECT_EQ(name_after_gap(1, 0), "Ada");
  EXPECT_EQ(name_after_gap(0.2, 0), "-");
}

TEST(Matcher, AFixedThresholdJudgesOneViewByItsSimilarityAlone) {
  EXPECT_EQ(DoorTrack("", 0.7F).see({0.69F, 0, 0.72F, 0, 0}), "-");
  EXPECT_EQ(DoorTrack("", 0.7F).see({0.71F, 0, 0.7F, 0, 0}, 0), "Ada");
  EXPECT_EQ(DoorTrack("", 0.7F).see({0.71F, 0.7F, 0, 0, 0}), "Ada");
}

TEST(Matcher, UnderAFixedThresholdANameOutlastsWeakViewsButNotAStranger) {
  DoorTrack track("", 0.5F);
  EXPECT_EQ(track.see({1, 0, 0, 0, 0}), "Ada");
  EXPECT_EQ(track.see({0.3F, 0, 0.95F, 0, 0}), "Ada");
  EXPECT_EQ(track.see({0.3F, 0, 0.3F, 0.9F, 0}), "Ada");
  EXPECT_EQ(track.see({0, 0, 0, 0, 1}), "-");
  EXPECT_EQ(track.see({0, 1, 0, 0, 0}), "Bob");
}

TEST(Matcher, ManyPicturesOfFewPeopleRaiseNoScore) {
  const Card card = card_without_nuisance("mobilefacenet");
  const MatchCriterion criterion(card.decoder);
  Gallery::Contents contents;
  for (int i = 0; i < 105; ++i) {
    contents.faces.push_back({std::to_string(i / 5), "", std::vector<float>(22)});
    contents.faces.back().embedding[i / 5] = 1;
  }
  std::vector<float> stranger(22);
  stranger[0] = 0.35F;
  EXPECT_EQ(criterion.best_match(GalleryIndex(contents), stranger, 0.4F).score, 0.35F);
}

TEST(Requirement, AnEarlierFramesVerdictDoesNotVouchForANewView) {
  DoorTrack track("liveness.label=real");
  track.see({0, 0, 1, 0, 0}, 1, "real");
  track.stale_liveness = true;
  EXPECT_EQ(track.see({1, 0, 0, 0, 0}, 1, "real"), "-");
}

TEST(Matcher, TwoPeopleWhoScoreNearlyAlikeGiveNoName) {
  EXPECT_EQ(DoorTrack().see({0.7F, 0.69F, 0, 0, 0}), "-");
  EXPECT_EQ(DoorTrack().see({0.7F, 0.6F, 0, 0, 0}), "Ada");
}

TEST(Matcher, AFaceThatResemblesEverybodyNeedsAHigherSimilarity) {
  const Card card = card_without_nuisance("mobilefacenet");
  const MatchCriterion criterion(card.decoder);
  std::mt19937 random(1);
  const auto person = [&](float common) {
    std::vector<float> values(128);
    for (float& value : values) value = common + std::normal_distribution<float>()(random);
    normalise(values);
    return values;
  };
  // These people all have a similarity of about 0.3, as under a camera that the model has not met.
  Gallery::Contents contents;
  for (int i = 0; i < 300; ++i) contents.faces.push_back({std::to_string(i), "", person(0.65F)});
  const GalleryIndex gallery(contents);
  const float threshold = criterion.threshold(gallery.size());
  int plain = 0, corrected = 0;
  for (int i = 0; i < 100; ++i) {
    const BestMatch match = criterion.best_match(gallery, person(0.65F), threshold);
    plain += match.nearest.similarity >= threshold ? 1 : 0;
    corrected += match.passes(threshold) ? 1 : 0;
  }
  EXPECT_GT(plain, 50);
  EXPECT_LE(corrected, 1);
  EXPECT_TRUE(
      criterion.best_match(gallery, contents.faces[5].embedding, threshold).passes(threshold));
}

TEST(Requirement, APhotographThatPassesOnOneFrameIsNotNamed) {
  DoorTrack track("liveness.label=real");
  std::string names;
  for (const char* verdict :
       {"fake", "fake", "real", "fake", "real", "real", "real", "real", "real", "fake"})
    names += track.see({1, 0, 0, 0, 0}, 1, verdict);
  EXPECT_EQ(names, "--------Ada-");
  EXPECT_EQ(DoorTrack("liveness.label!=fake").see({1, 0, 0, 0, 0}), "-");
}

TEST(Requirement, ANameNeedsThreeViewsThatPass) {
  const auto names = [](const std::vector<const char*>& verdicts, bool only_first_is_fresh) {
    DoorTrack track("liveness.label=real");
    std::string seen;
    for (const char* verdict : verdicts) {
      seen += track.see({1, 0, 0, 0, 0}, 1, verdict);
      track.stale_liveness = only_first_is_fresh;
    }
    return seen;
  };
  EXPECT_EQ(names({"real", "fake", "fake", "fake"}, false), "----");
  EXPECT_EQ(names({"real", "real", "real", "real"}, true), "----");
  EXPECT_EQ(names({"real", "real", "real", "real"}, false), "--AdaAda");
}

TEST(Requirement, AnEmbeddingOfAPhotographIsNotUsedWhenALiveFaceTakesItsPlace) {
  DoorTrack track("liveness.label=real");
  track.see({1, 0, 0, 0, 0}, 1, "fake");
  for (int frame = 0; frame < 10; ++frame)
    EXPECT_EQ(track.see({1, 0, 0, 0, 0}, 1, "real", true), "-");
}

TEST(Requirement, ComparesScores) {
  const auto name_with = [](const char* text) {
    DoorTrack track(std::string("Liveness.Label == Real,") + text);
    for (int view = 0; view < 2; ++view) track.see({1, 0, 0, 0, 0}, 1, "real");
    return track.see({1, 0, 0, 0, 0}, 1, "real");
  };
  for (const char* text : {"liveness.score>0.8", " Liveness.Score <= 0.9"})
    EXPECT_EQ(name_with(text), "Ada") << text;
  for (const char* text : {"liveness.score>0.9", "liveness.score<0.9", "liveness.score!=0.9"})
    EXPECT_EQ(name_with(text), "-") << text;
}

TEST(Requirement, MistakesAreNamed) {
  const auto fault = [](const char* text) {
    return error_of([&] { DoorTrack(text).see({1, 0, 0, 0, 0}, 1, "real"); });
  };
  for (const char* text :
       {"liveness", "quality>0,3", "quality=>1", "liveness.label>real", "liveness=real"})
    EXPECT_THAT(fault(text), HasSubstr("is not a condition")) << text;
  EXPECT_THAT(fault("liveness.score>0.9"), HasSubstr("whichever class"));
  EXPECT_THAT(fault("livenes.label=real"), HasSubstr("'liveness'?"));
  EXPECT_THAT(fault("liveness.label!=fak"), HasSubstr("'fake'?"));
  EXPECT_THAT(fault("liveness>0.5"), HasSubstr("Add .label or .score"));
}

TEST(FaceQuality, FallsWithSizePoseBlurAndDarkness) {
  std::vector<uint8_t> sharp(200 * 200), smooth(200 * 200);
  std::ranges::generate(sharp, std::mt19937(1));
  for (size_t i = 0; i < smooth.size(); ++i)
    smooth[i] = static_cast<uint8_t>(128 + 120 * std::sin(static_cast<double>(i % 200) / 8));
  const auto quality = [](std::vector<uint8_t>& pixels, float side, float nose) {
    const Object face{.box = {40, 40, side, side},
                      .landmarks = {{70, 80}, {110, 80}, {nose, 100}, {75, 120}, {105, 120}}};
    return face_quality(face, {pixels.data(), 200, {200, 200}});
  };
  EXPECT_EQ(quality(sharp, 100, 90), 1);
  EXPECT_EQ(quality(sharp, 36, 90), 0.5);
  EXPECT_EQ(quality(sharp, 14, 90), 0);
  EXPECT_NEAR(quality(sharp, 100, 112), 0.5, 0.01);
  EXPECT_EQ(quality(smooth, 100, 90), 0);
  std::vector<uint8_t> dark = sharp;
  for (uint8_t& level : dark) level = 20 + level % 4;
  EXPECT_EQ(quality(dark, 100, 90), 0);
}

}  // namespace
}  // namespace npu
