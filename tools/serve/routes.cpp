// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/routes.h"

#include <algorithm>

#include "faces/enrolment.h"
#include "npu/base/text.h"
#include "npu/gallery/enrolment.h"
#include "serve/status.h"
#include "serve/zones_file.h"

namespace npu {

std::span<const BuiltInFile> page_files();

namespace {

constexpr int64_t max_listed = 1000;

/// A request, and the part of its path that names a camera or an event. Only the main loop uses it.
struct Call {
  Service& service;
  std::shared_ptr<HttpRequest> request;
  std::string subject;
};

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
    request.read_parameters({});
    request.reply(SOUP_STATUS_OK, type, text);
    return true;
  }
  return false;
}

int64_t number_parameter(const HttpRequest& request, const char* name, int64_t fallback,
                         int64_t limit) {
  const std::optional<std::string> text = request.parameter(name);
  const std::optional<int64_t> number = text ? parse_number<int64_t>(*text) : fallback;
  if (!number || *number < 1 || *number > limit)
    throw Error(ErrorKind::settings, "{} must be a whole number from 1 to {}", name, limit);
  return *number;
}

std::string person_named(const std::string& name) {
  with_kind(ErrorKind::settings, [&] { check_name(name); });
  return normal_name(name);
}

/// The `done` of a job for a request. It calls `take` with the job's result, and answers with the
/// error if either throws.
template <class Take>
auto then(const Call& call, Take take) {
  return [request = call.request, next = std::move(take)](auto result) {
    request->attempt([&] { next(result.get()); });
  };
}

const CameraConfig* camera_named(const std::string& name, const ServiceConfig& config) {
  const auto found = std::ranges::find(config.cameras, name, &CameraConfig::name);
  return found == config.cameras.end() ? nullptr : &*found;
}

/// An event of the history, as far as the present settings let it be seen.
struct VisibleEvent : History::Entry {
  Json fields;
  bool can_enrol = false;
  std::string enrolled_as;  ///< The name of a visitor who was enrolled, and not recognised.

  /// What a camera stored before it got its blur, or was told to keep no crops, is withheld. A
  /// camera that is gone may have been renamed, so any camera's settings count for it.
  VisibleEvent(const History::Entry& stored, const ServiceConfig& config)
      : Entry(stored), fields(Json::parse(json, nullptr, /*allow_exceptions=*/false)) {
    // A damaged event can still be erased.
    if (!fields.is_object()) fields = Json::object();
    const CameraConfig* own = camera_named(camera, config);
    const bool blurs =
        own ? own->blurs() : std::ranges::any_of(config.cameras, &CameraConfig::blurs);
    const bool crops = own ? own->crops : std::ranges::all_of(config.cameras, &CameraConfig::crops);
    has_crop = has_crop && crops && (!blurs || (own && blur == own->all_blur()));
    has_clip = has_clip && !blurs;
    has_embedding = has_embedding && own && own->embeddings;
    can_enrol = has_embedding || (has_crop && own && own->pipeline.face_stages && !blurs &&
                                  is_good_enough_to_enrol(fields.value("quality", 0.F)));
    if (!fields.contains("identity")) enrolled_as = person;
  }
};

/// Has the history's thread find the event with that id, and call `work` with it and the writer.
/// The main loop then calls `take` with the result.
template <class Work, class Take>
void with_event(const Call& call, const std::string& text, Work work, Take take) {
  const int64_t id = std::clamp<int64_t>(parse_number<int64_t>(text).value_or(0), 0, INT64_MAX - 1);
  const auto find = [id, work, config = call.service.config()](HistoryWriter& writer) {
    const auto found = writer.history().latest({.before = id + 1, .limit = 1});
    if (found.empty() || found[0].id != id)
      throw Error(ErrorKind::not_found, "there is no such event");
    return work(VisibleEvent(found[0], *config), writer);
  };
  call.service.journal().run(find, then(call, take));
}

/// Answers once the history has erased what it was told to.
void reply_once_erased(const Call& call, const Json& answer) {
  Journal& journal = call.service.journal();
  journal.write([&journal, request = call.request, answer] {
    if (!journal.has_more_to_erase()) return request->reply(SOUP_STATUS_OK, answer);
    request->refuse(
        SOUP_STATUS_SERVICE_UNAVAILABLE,
        "the events and pictures remain until the history can be written: " + journal.error());
  });
}

void get_health(const Call& call) {
  call.request->reply(is_healthy(call.service) ? SOUP_STATUS_OK : SOUP_STATUS_SERVICE_UNAVAILABLE,
                      health_json(call.service, call.request->is_trusted()));
}

void get_status(const Call& call) {
  call.request->reply(SOUP_STATUS_OK, health_json(call.service, true));
}

void get_metrics(const Call& call) {
  call.request->reply(SOUP_STATUS_OK, "text/plain; version=0.0.4; charset=utf-8",
                      metrics_text(call.service));
}

void get_picture(const Call& call) {
  const auto show = [request = call.request](const std::string& jpeg) {
    if (!jpeg.empty()) request->reply(SOUP_STATUS_OK, "image/jpeg", jpeg);
    request->refuse(SOUP_STATUS_SERVICE_UNAVAILABLE, "the camera delivers no frames");
  };
  const Camera& camera = call.service.camera(call.subject);
  camera.status().state == Camera::State::running ? camera.view().wait_for_picture(show) : show("");
}

void get_zones(const Call& call) {
  call.request->reply(SOUP_STATUS_OK,
                      zones_as_json(call.service.camera(call.subject).zones_file()));
}

void put_zones(const Call& call) {
  Camera& camera = call.service.camera(call.subject);
  save_zones(camera.zones_file(), call.request->body(), camera.status().scene.size);
  camera.reread_zones();
  get_zones(call);
}

void get_events(const Call& call) {
  const History::Query query{call.request->parameter("camera").value_or(""),
                             number_parameter(*call.request, "before", INT64_MAX, INT64_MAX),
                             number_parameter(*call.request, "limit", 100, max_listed)};
  const auto read = [query, config = call.service.config()](HistoryWriter& writer) {
    if (!query.camera.empty() && !camera_named(query.camera, *config) &&
        writer.history().latest({.camera = query.camera, .limit = 1}).empty())
      throw Error(ErrorKind::not_found, "there is no camera named '{}'", query.camera);
    Json list = Json::array();
    for (const History::Entry& stored : writer.history().latest(query)) {
      VisibleEvent event(stored, *config);
      Json& fields = list.emplace_back(std::move(event.fields));
      fields["id"] = event.id;
      if (!event.enrolled_as.empty()) fields["enrolled_as"] = event.enrolled_as;
      if (event.has_crop) fields["crop"] = fmt::format("/api/events/{}/crop", event.id);
      if (event.has_clip) fields["clip"] = fmt::format("/api/events/{}/clip", event.id);
      if (event.can_enrol) fields["can_enrol"] = true;
    }
    return Json{{"events", std::move(list)}};
  };
  const auto reply = [call](const Json& answer) { call.request->reply(SOUP_STATUS_OK, answer); };
  call.service.journal().run(read, then(call, reply));
}

template <History::Part part>
void get_part(const Call& call) {
  static constexpr bool is_clip = part == History::Part::clip;
  const auto read = [](const VisibleEvent& event, HistoryWriter& writer) {
    return (is_clip ? event.has_clip : event.has_crop) ? writer.history().read(event.id, part) : "";
  };
  with_event(call, call.subject, read, [call](const std::string& bytes) {
    if (bytes.empty())
      throw Error(ErrorKind::not_found, "this event has no {}", is_clip ? "clip" : "crop");
    call.request->reply(SOUP_STATUS_OK, is_clip ? "video/mp4" : "image/jpeg", bytes);
  });
}

void delete_visit(const Call& call) {
  const auto erase = [](const VisibleEvent& event, HistoryWriter& writer) {
    writer.queue_erasure(event.visit);
    return event.id;
  };
  with_event(call, call.subject, erase,
             [call](int64_t id) { reply_once_erased(call, {{"event", id}}); });
}

void get_people(const Call& call) {
  std::set<std::string> names;
  int64_t unlisted = 0;
  for (const auto& [location, people] : call.service.galleries()) {
    const int64_t listed = std::min<int64_t>(std::ssize(people->names()), max_listed);
    std::copy_n(people->names().begin(), listed, std::inserter(names, names.end()));
    unlisted += std::ssize(people->names()) - listed;
  }
  call.request->reply(SOUP_STATUS_OK, {{"people", names}, {"unlisted", unlisted}});
}

/// `view` is the visit's embedding if the event has one, and otherwise its crop.
void add_to_gallery(const Call& call, const std::string& name, const VisibleEvent& event,
                    const std::string& view, const CameraPipeline& pipeline) {
  const auto add = [name, event, view, pipeline] {
    const Embedding embedding = event.has_embedding
                                    ? embedding_of(Json::parse(view))
                                    : embedding_in_crop(*pipeline.face_stages, view);
    const auto gallery = Gallery::open(pipeline.galleries[0], Gallery::Access::create);
    // A removal that the history heard of only later would erase this visit too.
    std::vector<HistoryWriter::Removed> removed = removed_from(*gallery);
    const std::string time = event.fields.value("time", "");
    const bool is_new = enrol(*gallery, name, embedding, event.camera + ", " + time);
    return std::pair(is_new, std::move(removed));
  };
  const auto note = [call, name, id = event.id](auto added) {
    Journal& journal = call.service.journal();
    journal.add(std::move(added.second));
    journal.write();
    const auto assign = [id, name, is_new = added.first](HistoryWriter& writer) {
      writer.assign(id, name);
      return is_new ? SOUP_STATUS_CREATED : SOUP_STATUS_OK;
    };
    journal.run(assign, then(call, [=](unsigned status) {
                  call.request->reply(status, {{"name", name}});
                }));
  };
  call.service.gallery_writer().run(add, then(call, note));
}

void post_person(const Call& call) {
  const Json asked = call.request->json_body({"name", "event"});
  if (!asked["name"].is_string() || !asked["event"].is_number_integer())
    throw Error(ErrorKind::settings, "name must be text, and event an event's id");
  const std::string name = person_named(asked["name"]);
  const auto read = [name](const VisibleEvent& event, HistoryWriter& writer) {
    if (!event.can_enrol)
      throw Error(ErrorKind::settings, "this event has no face that is good enough to enrol");
    if (!event.enrolled_as.empty() && event.enrolled_as != name)
      throw Error(ErrorKind::settings, "this visitor is enrolled already, as {}", event.person);
    const auto part = event.has_embedding ? History::Part::embedding : History::Part::crop;
    return std::pair(event, writer.history().read(event.id, part));
  };
  with_event(call, asked["event"].dump(), read,
             [call, name, config = call.service.config()](const auto& found) {
               const auto& [event, view] = found;
               if (call.service.config() != config)
                 throw Error("the settings have just been changed. Try again.");
               add_to_gallery(call, name, event, view,
                              camera_named(event.camera, *config)->pipeline);
             });
}

void delete_person(const Call& call) {
  const std::string name = person_named(call.request->parameter("name").value_or(""));
  std::vector<std::string> locations;
  for (const auto& [location, people] : call.service.galleries()) {
    if (is_server_address(location) || is_file(location)) locations.push_back(location);
  }
  const auto remove_from_galleries = [name, locations] {
    int faces = 0;
    // The visits go even if no gallery has the person any more.
    std::vector<HistoryWriter::Removed> removed{{{.name_sha256 = sha256_of(name)}}};
    for (const std::string& location : locations) {
      const auto gallery = Gallery::open(location, Gallery::Access::write);
      faces += gallery->remove(name);
      std::ranges::move(removed_from(*gallery), std::back_inserter(removed));
    }
    return std::pair(faces, std::move(removed));
  };
  const auto erase_visits = [call, name](auto taken) {
    call.service.journal().add(std::move(taken.second));
    reply_once_erased(call, {{"name", name}, {"faces", taken.first}});
  };
  call.service.gallery_writer().run(remove_from_galleries, then(call, erase_visits));
}

}  // namespace

void answer_request(Service& service, const std::vector<std::string>& path,
                    const std::shared_ptr<HttpRequest>& request) {
  struct Route {
    const char *method, *path;
    void (*handler)(const Call&);
    const char* parameters = "";
  };
  static constexpr Route routes[] = {{"GET", "healthz", get_health},
                                     {"GET", "metrics", get_metrics},
                                     {"GET", "api/status", get_status},
                                     {"GET", "api/cameras/*/picture", get_picture},
                                     {"GET", "api/cameras/*/zones", get_zones},
                                     {"PUT", "api/cameras/*/zones", put_zones},
                                     {"GET", "api/events", get_events, "camera before limit"},
                                     {"DELETE", "api/events/*", delete_visit},
                                     {"GET", "api/events/*/crop", get_part<History::Part::crop>},
                                     {"GET", "api/events/*/clip", get_part<History::Part::clip>},
                                     {"GET", "api/people", get_people},
                                     {"POST", "api/people", post_person},
                                     {"DELETE", "api/people", delete_person, "name"}};
  if (request->method() != "PUT" && request->method() != "POST" && !request->body().empty())
    throw Error(ErrorKind::settings, "{} takes no body", request->method());
  if (answer_with_page(path, *request)) return;
  std::vector<std::string> pattern = path;
  const std::string subject = path.size() > 2 ? std::exchange(pattern[2], "*") : "";
  std::vector<std::string> methods;
  for (const Route& route : routes) {
    if (join(pattern, "/") != route.path) continue;
    methods.emplace_back(route.method);
    if (request->method() != route.method) continue;
    request->read_parameters(split(route.parameters, " "));
    return route.handler({service, request, subject});
  }
  if (methods.empty()) throw Error(ErrorKind::not_found, "there is no such route");
  request->refuse(SOUP_STATUS_METHOD_NOT_ALLOWED, "this route takes " + join(methods));
}

}  // namespace npu
