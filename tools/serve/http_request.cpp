// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/http_request.h"

#include <algorithm>
#include <set>
#include <utility>

#include "npu/base/error.h"
#include "npu/base/log.h"
#include "npu/base/text.h"

namespace npu {
namespace {

void set_answer(SoupServerMessage* message, unsigned status, const char* type,
                std::string_view bytes) {
  SoupMessageHeaders* headers = soup_server_message_get_response_headers(message);
  for (const auto& [name, value] : {std::pair{"Cache-Control", "no-store"},
                                    {"X-Content-Type-Options", "nosniff"},
                                    {"Referrer-Policy", "same-origin"},
                                    {"Cross-Origin-Resource-Policy", "same-origin"},
                                    {"Content-Security-Policy",
                                     "default-src 'self'; img-src 'self' blob: data:; base-uri "
                                     "'none'; frame-ancestors 'none'"}})
    soup_message_headers_replace(headers, name, value);
  soup_server_message_set_status(message, status, nullptr);
  soup_server_message_set_response(message, type, SOUP_MEMORY_COPY, bytes.data(), bytes.size());
}

unsigned status_for(const std::exception& error) {
  if (dynamic_cast<const Json::exception*>(&error)) return SOUP_STATUS_BAD_REQUEST;
  switch (kind_of(error)) {
    case ErrorKind::not_found: return SOUP_STATUS_NOT_FOUND;
    case ErrorKind::settings: return SOUP_STATUS_BAD_REQUEST;
    case ErrorKind::no_space: return SOUP_STATUS_INSUFFICIENT_STORAGE;
    default: return SOUP_STATUS_SERVICE_UNAVAILABLE;
  }
}

void require_known(const char* what, const std::string& name,
                   const std::vector<std::string>& names) {
  if (std::ranges::count(names, name) > 0) return;
  throw Error(ErrorKind::settings, "this route has no {} '{}'. {}", what, name,
              names.empty() ? "It takes none." : suggest(name, names));
}

}  // namespace

void set_refusal(SoupServerMessage* message, unsigned status, const std::string& reason) {
  set_answer(message, status, "application/json",
             to_text({{"error", without_secrets(reason)}}) + '\n');
}

HttpRequest::HttpRequest(SoupServer* server, SoupServerMessage* message, bool is_trusted)
    : server_(server), message_(g_object_ref(message)), is_trusted_(is_trusted) {
  soup_server_pause_message(server_, message_);
}

HttpRequest::~HttpRequest() {
  refuse(SOUP_STATUS_SERVICE_UNAVAILABLE, "the request was given up");
  g_object_unref(message_);
}

std::string HttpRequest::method() const {
  const char* method = soup_server_message_get_method(message_);
  return method == SOUP_METHOD_HEAD ? "GET" : method;
}

// libsoup's own table leaves out a parameter that is repeated or has no value.
void HttpRequest::read_parameters(const std::vector<std::string>& names) {
  const char* query = g_uri_get_query(soup_server_message_get_uri(message_));
  for (const std::string& pair : split(query ? query : "", "&")) {
    GUriParamsIter reader;
    g_uri_params_iter_init(&reader, pair.c_str(), -1, "&", G_URI_PARAMS_WWW_FORM);
    g_autofree char* name = nullptr;
    g_autofree char* value = nullptr;
    if (!g_uri_params_iter_next(&reader, &name, &value, nullptr) || !*value)
      throw Error(ErrorKind::settings, "each parameter must be NAME=VALUE, in UTF-8");
    require_known("parameter", name, names);
    if (!parameters_.emplace(name, value).second)
      throw Error(ErrorKind::settings, "{} is given twice", name);
  }
}

std::optional<std::string> HttpRequest::parameter(const char* name) const {
  const auto found = parameters_.find(name);
  return found == parameters_.end() ? std::nullopt : std::optional(found->second);
}

std::string HttpRequest::body() const {
  const SoupMessageBody* body = soup_server_message_get_request_body(message_);
  return body->data ? std::string(body->data, body->length) : "";
}

Json HttpRequest::json_body(const std::vector<std::string>& keys) const {
  std::set<std::string> seen;
  Json json = Json::parse(body(), [&](int, Json::parse_event_t event, const Json& key) {
    if (event != Json::parse_event_t::key) return true;
    require_known("key", key, keys);
    if (!seen.insert(key).second) throw Error(ErrorKind::settings, "{} is given twice", key.dump());
    return true;
  });
  if (!json.is_object() || json.size() != keys.size())
    throw Error(ErrorKind::settings, "expected a JSON object with {}", join(keys, " and "));
  return json;
}

void HttpRequest::reply(unsigned status, const char* type, std::string_view bytes) {
  if (std::exchange(is_answered_, true)) return;
  set_answer(message_, status, type, bytes);
  soup_server_unpause_message(server_, message_);
}

void HttpRequest::reply(unsigned status, const Json& json) {
  reply(status, "application/json", to_text(json) + '\n');
}

void HttpRequest::refuse(unsigned status, const std::string& reason) {
  if (!is_answered_) reply(status, {{"error", without_secrets(reason)}});
}

void HttpRequest::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    refuse(status_for(error), error.what());
  }
}

}  // namespace npu
