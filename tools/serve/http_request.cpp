// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/http_request.h"

#include <utility>

#include "npu/base/error.h"
#include "serve/secrets.h"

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

std::string refusal_text(const std::string& reason) {
  return to_text({{"error", without_secrets(reason)}}) + '\n';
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

}  // namespace

void set_refusal(SoupServerMessage* message, unsigned status, const std::string& reason) {
  set_answer(message, status, "application/json", refusal_text(reason));
}

HttpRequest::HttpRequest(SoupServer* server, SoupServerMessage* message, GHashTable* query,
                         bool is_trusted)
    : server_(server),
      message_(g_object_ref(message)),
      query_(query ? g_hash_table_ref(query) : nullptr),
      is_trusted_(is_trusted) {
  soup_server_pause_message(server_, message_);
}

HttpRequest::~HttpRequest() {
  refuse(SOUP_STATUS_SERVICE_UNAVAILABLE, "the request was given up");
  g_object_unref(message_);
  if (query_) g_hash_table_unref(query_);
}

std::string HttpRequest::method() const {
  const char* method = soup_server_message_get_method(message_);
  return method == SOUP_METHOD_HEAD ? "GET" : method;
}

std::optional<std::string> HttpRequest::parameter(const char* name) const {
  const void* value = query_ ? g_hash_table_lookup(query_, name) : nullptr;
  return value ? std::optional<std::string>(static_cast<const char*>(value)) : std::nullopt;
}

std::string HttpRequest::body() const {
  const SoupMessageBody* body = soup_server_message_get_request_body(message_);
  return body->data ? std::string(body->data, body->length) : "";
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
  if (!is_answered_) reply(status, "application/json", refusal_text(reason));
}

void HttpRequest::attempt(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& error) {
    refuse(status_for(error), error.what());
  }
}

}  // namespace npu
