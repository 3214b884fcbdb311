// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/routes.h"

#include <algorithm>

#include "faces/enrolment.h"
#include "npu/base/text.h"
#include "serve/status.h"
#include "serve/zones_file.h"

namespace npu {

std::span<const BuiltInFile> page_files();

namespace {

constexpr int64_t most_listed = 1000;

/// Answers with a file of the page, if the path names one.
bool answer_with_page(const std::vector<std::string>& path, HttpRequest& request) {
  if (path.size() > 1 || request.method() != "GET") return false;
  const std::string wanted = path.empty() ? "index.html" : path[0];
  for (const auto& [name, text] : page_files()) {
    const auto [extension, type] = name == "index" ? std::pair(".html", "text/html; charset=utf-8")
                                   : name == "style"
                                       ? std::pair(".css", "text/css; charset=utf-8")
                                       : std::pair(".js", "text/javascript; charset=utf-8");
    if (wanted != std::string(name) + extension) continue;
    request.reply(SOUP_STATUS_OK, type, text);
    return true;
  }
  return false;
}

int64_t number_parameter(const HttpRequest& request, const char* name, int64_t usual,
                         int64_t most) {
  const std::optional<std::string> text = request.parameter(name);
  const std::optional<int64_t> number = text ? parse_number<int64_t>(*text) : usual;
  if (!number || *number < 1 || *number > most)
    throw Error(ErrorKind::settings, "{} must be a whole number from 1 to {}", name, most);
  return *number;
}

std::string person_named(const std::string& name) {
  with_kind(ErrorKind::settings, [&] { check_name(name); });
  return normal_name(name);
}

}  // namespace

void Routes::answer(const std::vector<std::string>& path, const Waiting& request) {
  struct Route {
    const char *method, *path;
    void (Routes::*handler)(const std::string&, const Waiting&);
  };
  static constexpr Route routes[] = {{"GET", "healthz", &Routes::health},
                                     {"GET", "metrics", &Routes::metrics},
                                     {"GET", "api/status", &Routes::status},
                                     {"GET", "api/cameras/*/picture", &Routes::picture},
                                     {"GET", "api/cameras/*/zones", &Routes::zones},
                                     {"PUT", "api/cameras/*/zones", &Routes::set_zones},
                                     {"GET", "api/events", &Routes::events},
                                     {"GET", "api/events/*/crop", &Routes::crop},
                                     {"GET", "api/events/*/clip", &Routes::clip},
                                     {"GET", "api/people", &Routes::people},
                                     {"POST", "api/people", &Routes::enrol},
                                     {"DELETE", "api/people", &Routes::remove}};
  if (answer_with_page(path, *request)) return;
  std::vector<std::string> pattern = path;
  const std::string subject = path.size() == 4 ? std::exchange(pattern[2], "*") : "";
  std::vector<std::string> methods;
  for (const Route& route : routes) {
    if (join(pattern, "/") != route.path) continue;
    if (request->method() == route.method) return (this->*route.handler)(subject, request);
    methods.emplace_back(route.method);
  }
  if (methods.empty()) throw Error(ErrorKind::not_found, "there is no such route");
  request->refuse(SOUP_STATUS_METHOD_NOT_ALLOWED, "this route takes " + join(methods));
}

void Routes::health(const std::string&, const Waiting& request) {
  request->reply(is_healthy(*service_) ? SOUP_STATUS_OK : SOUP_STATUS_SERVICE_UNAVAILABLE,
                 health_json(*service_, request->is_trusted()));
}

void Routes::status(const std::string&, const Waiting& request) {
  request->reply(SOUP_STATUS_OK, health_json(*service_, true));
}

void Routes::metrics(const std::string&, const Waiting& request) {
  request->reply(SOUP_STATUS_OK, "text/plain; version=0.0.4; charset=utf-8",
                 metrics_text(*service_));
}

void Routes::picture(const std::string& camera, const Waiting& request) {
  const auto show = [request](const std::string& jpeg) {
    if (!jpeg.empty()) request->reply(SOUP_STATUS_OK, "image/jpeg", jpeg);
    request->refuse(SOUP_STATUS_SERVICE_UNAVAILABLE, "the camera delivers no frames");
  };
  const Camera& watched = service_->camera(camera);
  watched.status().state == Camera::State::running ? watched.view().wait_for_picture(show)
                                                   : show("");
}

void Routes::zones(const std::string& camera, const Waiting& request) {
  request->reply(SOUP_STATUS_OK, zones_as_json(service_->camera(camera).zones_file()));
}

void Routes::set_zones(const std::string& camera, const Waiting& request) {
  Camera& changed = service_->camera(camera);
  save_zones(changed.zones_file(), request->body(), changed.status().scene.size);
  changed.reread_zones();
  zones(camera, request);
}

const CameraConfig* Routes::config_of(const std::string& camera) const {
  const std::vector<CameraConfig>& cameras = service_->config().cameras;
  const auto found = std::ranges::find(cameras, camera, &CameraConfig::name);
  return found == cameras.end() ? nullptr : &*found;
}

/// What was stored before a camera got its blur is withheld. A camera that is gone may have been
/// renamed, so any camera's blur counts for it.
History::Entry Routes::shown(History::Entry entry) const {
  const CameraConfig* camera = config_of(entry.camera);
  const bool blurs = camera ? camera->blurs()
                            : std::ranges::any_of(service_->config().cameras, &CameraConfig::blurs);
  entry.has_crop = entry.has_crop && (!blurs || (camera && entry.blur == camera->all_blur()));
  entry.has_clip = entry.has_clip && !blurs;
  entry.has_embedding = entry.has_embedding && camera && !blurs && !camera->line.galleries.empty();
  return entry;
}

History::Entry Routes::entry_of(const std::string& event) const {
  const int64_t id = parse_number<uint64_t>(event).value_or(0) % INT64_MAX;
  const auto found = service_->journal().history().latest({.before = id + 1, .most = 1});
  if (found.empty() || found[0].id != id)
    throw Error(ErrorKind::not_found, "there is no such event");
  return shown(found[0]);
}

void Routes::events(const std::string&, const Waiting& request) {
  Json list = Json::array();
  for (History::Entry& stored : service_->journal().history().latest(
           {request->parameter("camera").value_or(""),
            number_parameter(*request, "before", INT64_MAX, INT64_MAX),
            number_parameter(*request, "limit", 100, most_listed)})) {
    const History::Entry entry = shown(std::move(stored));
    Json& event = list.emplace_back(Json::parse(entry.json));
    event["id"] = entry.id;
    if (!entry.person.empty() && !event.contains("identity")) event["enrolled_as"] = entry.person;
    if (entry.has_crop) event["crop"] = fmt::format("/api/events/{}/crop", entry.id);
    if (entry.has_clip) event["clip"] = fmt::format("/api/events/{}/clip", entry.id);
    if (entry.has_embedding) event["can_enrol"] = true;
  }
  request->reply(SOUP_STATUS_OK, {{"events", list}});
}

void Routes::crop(const std::string& event, const Waiting& request) {
  const History::Entry entry = entry_of(event);
  if (!entry.has_crop) throw Error(ErrorKind::not_found, "this event has no crop");
  request->reply(SOUP_STATUS_OK, "image/jpeg",
                 service_->journal().history().read(entry.id, History::Part::crop));
}

void Routes::clip(const std::string& event, const Waiting& request) {
  const History::Entry entry = entry_of(event);
  if (!entry.has_clip) throw Error(ErrorKind::not_found, "this event has no clip");
  request->reply(SOUP_STATUS_OK, "video/mp4",
                 service_->journal().history().read(entry.id, History::Part::clip));
}

void Routes::people(const std::string&, const Waiting& request) {
  std::set<std::string> names;
  size_t total = 0;
  for (const auto& [location, gallery] : service_->galleries()) {
    const auto [first, count] = gallery.names(most_listed);
    names.insert(first.begin(), first.end());
    total += count - first.size();
  }
  request->reply(SOUP_STATUS_OK, {{"people", names}, {"unlisted", total}});
}

void Routes::refuse_if_gallery_is_busy() const {
  if (gallery_writer_.waiting() >= 8) throw Error("the gallery does not answer");
}

void Routes::enrol(const std::string&, const Waiting& request) {
  const Json asked = Json::parse(request->body());
  const std::string name = person_named(asked.at("name"));
  const History::Entry entry = entry_of(std::to_string(asked.at("event").get<int64_t>()));
  if (!entry.has_embedding)
    throw Error(ErrorKind::settings, "this event has no face that is good enough to enrol");
  if (!entry.person.empty() && entry.person != name &&
      !Json::parse(entry.json).contains("identity"))
    throw Error(ErrorKind::settings, "this visitor is enrolled already, as {}", entry.person);
  refuse_if_gallery_is_busy();
  gallery_writer_.run(
      [name, location = config_of(entry.camera)->line.galleries[0],
       source = fmt::format("{}, {}", entry.camera, Json::parse(entry.json).value("time", "")),
       visit =
           Json::parse(service_->journal().history().read(entry.id, History::Part::embedding))] {
        return Gallery::open(location, Gallery::Access::create)
            ->add(name, embedding_of(visit), source);
      },
      [this, request, name, id = entry.id](std::future<bool> is_new) {
        request->attempt([&] {
          const unsigned status = is_new.get() ? SOUP_STATUS_CREATED : SOUP_STATUS_OK;
          service_->journal().assign(id, name);
          request->reply(status, {{"name", name}});
        });
      });
}

void Routes::remove(const std::string&, const Waiting& request) {
  const std::string name = person_named(request->parameter("name").value_or(""));
  std::vector<std::string> locations;
  for (const auto& [location, gallery] : service_->galleries()) {
    if (is_server_address(location) || is_file(location)) locations.push_back(location);
  }
  refuse_if_gallery_is_busy();
  gallery_writer_.run(
      [name, locations] {
        int faces = 0;
        for (const std::string& location : locations)
          faces += Gallery::open(location, Gallery::Access::write)->remove(name);
        return faces;
      },
      [this, request, name](std::future<int> removed) {
        request->attempt([&] {
          const int faces = removed.get();
          Journal& journal = service_->journal();
          journal.removed(name);
          journal.commit(service_->config().keep, true);
          if (!journal.error().empty())
            throw Error("{} is out of the gallery, but their pictures remain for now: {}", name,
                        journal.error());
          request->reply(SOUP_STATUS_OK, {{"name", name}, {"faces", faces}});
        });
      });
}

}  // namespace npu
