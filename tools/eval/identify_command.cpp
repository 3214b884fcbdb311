// SPDX-License-Identifier: LGPL-2.1-or-later
#include <algorithm>

#include "cli/files.h"
#include "cli/report.h"
#include "eval/identify.h"
#include "faces/face_pipeline.h"
#include "models/card_writer.h"
#include "npu/base/file.h"
#include "npu/gallery/match.h"
#include "npu/model/catalogue.h"

namespace npu {
namespace {

struct IdentifyOptions {
  std::string folder, enrolled, html, calibrate;
  int pictures = 2, rounds = 5;
  double false_accepts = MatchCriterion::default_false_accepts, threshold = -1;
  bool mirror = false;
  FaceModels models;

  void check() const {
    if (pictures < 2 || rounds < 1 || rounds > 1000)
      throw Error("--pictures must be 2 or more, and --rounds from 1 to 1000");
    if (!(false_accepts > 0 && false_accepts <= 0.5))
      throw Error("--false-accepts is {}. Expected a share above 0 and up to 0.5, such as 0.01.",
                  false_accepts);
    if (!(threshold <= 1))
      throw Error("--threshold is {}, but a similarity is 1 at most", threshold);
    check_outputs({html, calibrate}, {models.embedder, models.detector});
    if (!calibrate.empty()) refuse_existing_card(calibrate);
  }

  std::vector<size_t> gallery_sizes(size_t people) const {
    std::vector<size_t> counts;
    for (const std::string& word : split(enrolled, ",")) {
      counts.push_back(parse_number<size_t>(word).value_or(0));
      if (counts.back() == 0 || counts.back() >= people)
        throw Error("--enrolled has '{}'. Expected numbers from 1 to {}, with commas between.",
                    word, people - 1);
    }
    return counts.empty() ? std::vector{std::min<size_t>(500, people / 2)} : counts;
  }
};

std::vector<KnownPerson> embed_people(const IdentifyOptions& options,
                                      const std::vector<PersonFolder>& folders, Report& report) {
  std::vector<std::string> firsts, all;
  std::vector<KnownPerson> people;
  for (const auto& [name, pictures] : folders) {
    people.push_back({name});
    people.back().views.resize(std::min<size_t>(pictures.size(), options.pictures));
    firsts.push_back(pictures[0]);
    std::copy_n(pictures.begin(), people.back().views.size(), std::back_inserter(all));
  }
  auto views =
      embed_central_faces(options.models.stages(options.mirror), all, PoorViews::dropped, report);
  report.json()["pictures_without_face"] = std::ranges::count(views, std::vector<float>());
  // `gallery add` always uses the mirror image.
  const auto mirrored = options.mirror ? decltype(views)()
                                       : embed_central_faces(options.models.stages(), firsts,
                                                             PoorViews::dropped, report);
  for (size_t index = 0, next = 0; index < people.size(); ++index) {
    for (std::vector<float>& view : people[index].views) view = std::move(views[next++]);
    people[index].enrolment = mirrored.empty() ? people[index].views[0] : mirrored[index];
  }
  return people;
}

int evaluate_identify(const IdentifyOptions& options, Report& report) {
  options.check();
  const std::vector<PersonFolder> folders = find_people(options.folder, [](const std::string&) {});
  if (folders.size() < 2)
    throw Error("{} has only one person, so there is no stranger", options.folder);
  const std::vector<size_t> counts = options.gallery_sizes(folders.size());
  Card card = load_card(options.models.embedder, options.models.backend);
  const std::vector<KnownPerson> people = embed_people(options, folders, report);
  if (!options.calibrate.empty()) {
    card.decoder.impostors = measure_impostors(people);
    write_new_card(options.calibrate, calibrated_card(card));
    report.json()["card"] = options.calibrate;
  }
  std::optional<float> fixed_threshold;
  if (options.threshold >= 0) fixed_threshold = static_cast<float>(options.threshold);
  const MatchCriterion criterion(card.decoder, fixed_threshold, options.false_accepts);

  const auto percent = [](double share) { return fmt::format("{:.2f}%", 100 * share); };
  Rows rows{{"ENROLLED", "THRESHOLD", "PICTURES", "NAMED RIGHTLY", "NAMED WRONGLY", "STRANGERS",
             "NAMED"}};
  std::vector<IdentifyTrials> trials;
  std::vector<IdentifyRates> marked;
  for (const size_t size : counts) {
    const IdentifyTrials& trial = trials.emplace_back(people, size, options.rounds, criterion);
    const float threshold = criterion.threshold(size);
    const IdentifyRates& rates = marked.emplace_back(trial.rates(threshold));
    rows.push_back({std::to_string(size), fmt::format("{:.3f}", threshold),
                    std::to_string(trial.known_pictures()), percent(rates.named_rightly),
                    percent(rates.named_wrongly), std::to_string(trial.stranger_pictures()),
                    percent(rates.strangers_named)});
    report.json()["galleries"].push_back({{"enrolled", size},
                                          {"threshold", threshold},
                                          {"pictures", trial.known_pictures()},
                                          {"named_rightly", rates.named_rightly},
                                          {"named_wrongly", rates.named_wrongly},
                                          {"strangers", trial.stranger_pictures()},
                                          {"strangers_named", rates.strangers_named}});
  }
  report.json()["people"] = people.size();
  const std::string lead = fmt::format(
      "{} on {} people, with {}. Pictures without a usable face: {}.", card.name, people.size(),
      criterion.is_calibrated() ? fmt::format("false-accepts={}", options.false_accepts)
                                : "a fixed threshold",
      report.json()["pictures_without_face"].get<size_t>());
  report.line(lead);
  report.table(rows, Figures::right);
  if (!options.calibrate.empty()) report.line("Wrote " + options.calibrate + ".");
  if (!options.html.empty()) write_file(options.html, identify_page(lead, trials, marked, rows));
  return 0;
}

}  // namespace

void add_eval_identify(Command eval) {
  const auto options = std::make_shared<IdentifyOptions>();
  const Command identify =
      eval.subcommand("identify", "How many enrolled people, and how many strangers, get a name");
  identify.option("FOLDER", options->folder, "A folder of pictures for each person")
      .option("--enrolled", options->enrolled,
              "Sizes of gallery, with commas between; half the people, up to 500, if unset")
      .option("--false-accepts", options->false_accepts, "As on npumatch")
      .option("--threshold", options->threshold, "As on npumatch")
      .flag("--mirror", options->mirror, "As on npuresizer")
      .option("--pictures", options->pictures, "Use this many pictures of each person at most")
      .option("--rounds", options->rounds, "How many times to draw the people who are enrolled")
      .option("--html", options->html, "Write a page with the curves")
      .option("--calibrate", options->calibrate,
              "Write a copy of the embedder's card with these people's impostor scores");
  options->models.add_options(identify);
  identify.action([options](Report& report) { return evaluate_identify(*options, report); });
}

}  // namespace npu
