// SPDX-License-Identifier: LGPL-2.1-or-later
#include <filesystem>
#include <map>

#include "cli/files.h"
#include "cli/report.h"
#include "faces/enrolment.h"
#include "npu/gallery/gallery.h"

namespace npu {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

struct GalleryOptions {
  std::string gallery;
  std::string name;
  std::string folder;
  std::string target;
  std::vector<std::string> images;
  std::string camera;
  int shots = 5;
  int seconds = 20;
  FaceModels models;
  FaceChoice choice;
};

/// Photographs, and the name of the person in each.
struct PhotoList {
  std::vector<std::string> paths, names;

  /// Adds a file, or all the pictures under a folder.
  void add(const std::string& name, const fs::path& place) {
    const std::vector<std::string> found =
        fs::is_directory(place) ? find_files(place) : std::vector{place.string()};
    paths.insert(paths.end(), found.begin(), found.end());
    names.resize(paths.size(), name);
  }
};

/// Stores each usable face as it comes, so that an interruption loses none, and reports each
/// verdict.
class Enrolment {
 public:
  Enrolment(const GalleryOptions& options, Report& report)
      : path_(options.gallery), report_(report) {
    options.choice.check();
    // Open an existing gallery now, so that errors show early. A new file is created only when
    // there is a face to store.
    if (is_server_address(path_) || fs::exists(path_))
      gallery_ = Gallery::open(path_, Gallery::Access::create);
    report.json()["photographs"] = Json::array();
  }

  void record(const std::string& name, const std::string& source, FaceVerdict face_verdict) {
    if (face_verdict.embedding) {
      if (!gallery_) gallery_ = Gallery::open(path_, Gallery::Access::create);
      if (!gallery_->add(name, *face_verdict.embedding, source)) {
        face_verdict.verdict = Verdict::already_enrolled;
      }
    }
    usable_[name] += face_verdict.embedding ? 1 : 0;
    const std::string verdict(verdict_names.of(face_verdict.verdict));
    Json entry{{"name", name}, {"file", source}, {"verdict", verdict}};
    if (!face_verdict.detail.empty()) entry["detail"] = face_verdict.detail;
    report_.json()["photographs"].push_back(entry);
    const std::string rest = face_verdict.embedding        ? " as " + name
                             : face_verdict.detail.empty() ? ""
                                                           : ": " + face_verdict.detail;
    report_.line(fmt::format("{}: {}{}", source, verdict, rest));
  }

  int usable(const std::string& name) { return usable_[name]; }

  /// Throws if somebody had no usable picture.
  int conclude() const {
    std::vector<std::string> missed;
    for (const auto& [name, count] : usable_) {
      if (count == 0) missed.push_back(name);
    }
    if (!missed.empty()) throw Error("no picture of {} could be enrolled", join(missed));
    return 0;
  }

 private:
  std::string path_;
  Report& report_;
  std::unique_ptr<Gallery> gallery_;
  std::map<std::string, int> usable_;
};

int enrol_photos(const GalleryOptions& options, const PhotoList& photos, Report& report) {
  Enrolment enrolment(options, report);
  process_photographs(options.models, photos.paths, [&](size_t index, const PhotoResults& photo) {
    enrolment.record(photos.names[index], photos.paths[index], judge(photo, options.choice));
    report.progress("photographs", index + 1, photos.paths.size());
  });
  return enrolment.conclude();
}

int enrol_from_camera(const GalleryOptions& options, Report& report) {
  Enrolment enrolment(options, report);
  // A camera's address may hold its password, which must not be stored or printed.
  const std::string source = "camera";
  FaceVerdict last{Verdict::unreadable, "it gave no picture"};
  auto next_shot = std::chrono::nanoseconds::min();
  const auto take = [&](std::chrono::nanoseconds time, const Results& results) {
    report.progress("Look at the camera and turn your head a little. Pictures",
                    enrolment.usable(options.name), options.shots);
    if (time < next_shot) return true;
    last = judge({results, ""}, options.choice);
    if (!last.embedding) return true;
    enrolment.record(options.name, source, last);
    next_shot = time + 500ms;  // Long enough for the view to change.
    return enrolment.usable(options.name) < options.shots;
  };
  process_camera(options.models, options.camera, options.seconds * 1s, take);
  if (enrolment.usable(options.name) == 0) enrolment.record(options.name, source, last);
  return enrolment.conclude();
}

int add(const GalleryOptions& options, Report& report) {
  check_name(options.name);
  if (is_picture_name(options.name) && fs::exists(options.name)) {
    throw Error("{} is a picture; the person's name comes first", options.name);
  }
  if (options.images.empty() == options.camera.empty()) {
    throw Error("give either photographs of {} or --camera /dev/video0", options.name);
  }
  if (!options.camera.empty()) return enrol_from_camera(options, report);
  PhotoList photos;
  for (const std::string& image : options.images) photos.add(options.name, image);
  if (photos.paths.empty()) throw Error("there are no pictures in {}", join(options.images));
  return enrol_photos(options, photos, report);
}

int import_folder(const GalleryOptions& options, Report& report) {
  if (!fs::is_directory(options.folder)) throw Error("{} is not a folder", options.folder);
  std::vector<fs::path> places(fs::directory_iterator(options.folder), {});
  std::ranges::sort(places);
  PhotoList photos;
  for (const fs::path& place : places) {
    if (is_hidden(place)) continue;
    const size_t before = photos.paths.size();
    if (fs::is_directory(place)) {
      with_context(place, [&] { check_name(place.filename()); });
      photos.add(place.filename(), place);
    }
    if (photos.paths.size() > before) continue;
    report.json()["skipped"].push_back(place.string());
    report.line(place.string() + ": skipped, not a person's folder of pictures");
  }
  if (photos.paths.empty()) {
    throw Error("{0} has no pictures to enrol. Expected a folder for each person: {0}/NAME/1.jpg",
                options.folder);
  }
  return enrol_photos(options, photos, report);
}

int list(const GalleryOptions& options, Report& report) {
  const auto [model, faces] = Gallery::open(options.gallery, Gallery::Access::read)->read();
  std::map<std::string, int> people;
  for (const Face& face : faces) ++people[face.name];

  report.json()["people"] = Json::array();
  Rows rows{{"NAME", "PHOTOGRAPHS"}};
  for (const auto& [name, count] : people) {
    report.json()["people"].push_back({{"name", name}, {"photographs", count}});
    rows.push_back({name, std::to_string(count)});
  }
  if (model) {
    report.json()["model"] = {
        {"name", model->name}, {"sha256", model->space}, {"space", model->space}};
    report.table(rows);
    report.line("Made with " + model->name + ".");
  } else {
    report.line("Nobody is enrolled.");
  }
  return 0;
}

int remove_person(const GalleryOptions& options, Report& report) {
  const int removed = Gallery::open(options.gallery, Gallery::Access::write)->remove(options.name);
  if (removed == 0) {
    throw Error("{} has nobody called '{}'. `gst-npu gallery list` shows who it has.",
                without_password(options.gallery), options.name);
  }
  report.json() = {{"name", options.name}, {"removed", removed}};
  report.line(fmt::format("Removed {} (photographs: {}).", options.name, removed));
  return 0;
}

int copy_gallery(const GalleryOptions& options, Report& report) {
  const auto [model, faces] = Gallery::open(options.gallery, Gallery::Access::read)->read();
  const int added = Gallery::open(options.target, Gallery::Access::create)
                        ->add(model.value_or(GalleryModel()), faces);
  report.json() = {{"faces", faces.size()}, {"added", added}};
  report.line(fmt::format("Copied {} faces to {}; it had the other {}.", added,
                          without_password(options.target), faces.size() - added));
  return 0;
}

}  // namespace

void add_gallery(Command top) {
  const auto options = std::make_shared<GalleryOptions>();
  const Command gallery = top.subcommand("gallery", "Who is known");
  const auto verb = [&](const char* name, int (*work)(const GalleryOptions&, Report&),
                        const char* help) {
    const Command command = gallery.subcommand(name, help);
    command.option("GALLERY", options->gallery, "A file, or a postgresql:// address");
    command.action([options, work](Report& report) { return work(*options, report); });
    return command;
  };

  const Command adding = verb("add", add, "Enrol a person from photographs or a camera");
  adding.option("NAME", options->name, "The person's name")
      .option("IMAGE", options->images, "Photographs, or folders of them")
      .option("--camera", options->camera, "Take the pictures from this device or URI")
      .option("--shots", options->shots, "How many pictures to take")
      .option("--seconds", options->seconds, "How long to wait for them");
  const Command importing = verb("import", import_folder, "Enrol a folder for each person");
  importing.option("FOLDER", options->folder, "Holds folders named after the people");
  for (const Command& command : {adding, importing}) {
    options->choice.add_options(command);
    options->models.add_options(command);
  }
  verb("copy", copy_gallery, "Add every face to another gallery, of either kind")
      .option("TARGET", options->target, "That gallery");
  verb("list", list, "Show who is enrolled");
  verb("remove", remove_person, "Erase a person")
      .option("NAME", options->name, "The person's name");
}

}  // namespace npu
