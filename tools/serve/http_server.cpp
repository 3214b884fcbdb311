// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/http_server.h"

#include "npu/base/error.h"
#include "npu/base/text.h"
#include "serve/access.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

/// libsoup answers only once it has read a body, so a very large one ends the connection instead.
constexpr goffset largest_body = 64 << 10, largest_body_to_discard = 16 << 20;
constexpr Clock::duration time_to_ask = 10s, time_to_read_answer = 120s;

GSocket* socket_of(SoupServerMessage* message) { return soup_server_message_get_socket(message); }

}  // namespace

HttpServer::HttpServer(const Listener& listener, Handler handler)
    : handler_(std::move(handler)), server_(soup_server_new(nullptr, nullptr)) {
  configure(listener);
  const auto started =
      +[](SoupServer*, SoupServerMessage* message, HttpServer* self) { self->watch(message); };
  const SoupServerCallback early = [](SoupServer*, SoupServerMessage* message, const char* path,
                                      GHashTable*, void* self) {
    static_cast<HttpServer*>(self)->check(message, path);
  };
  const SoupServerCallback late = [](SoupServer*, SoupServerMessage* message, const char* path,
                                     GHashTable* query, void* self) {
    static_cast<HttpServer*>(self)->dispatch(message, path, query);
  };
  g_signal_connect(server_.get(), "request-started", G_CALLBACK(started), this);
  soup_server_add_early_handler(server_.get(), nullptr, early, this, nullptr);
  soup_server_add_handler(server_.get(), nullptr, late, this, nullptr);
  listen();
}

void HttpServer::configure(const Listener& listener) {
  if (!listener.certificate.empty()) {
    g_autoptr(GError) error = nullptr;
    g_autoptr(GTlsCertificate) certificate = g_tls_certificate_new_from_files(
        listener.certificate.c_str(), listener.key.c_str(), &error);
    if (!certificate) throw Error("cannot use {}: {}", listener.certificate, error->message);
    soup_server_set_tls_certificate(server_.get(), certificate);
  }
  listener_ = listener;
}

void HttpServer::listen() {
  g_autoptr(GSocketAddress) address =
      g_inet_socket_address_new_from_string(listener_.address.c_str(), listener_.port);
  g_autoptr(GSocket) socket = g_socket_new(g_socket_address_get_family(address),
                                           G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP, nullptr);
  g_autoptr(GError) error = nullptr;
  // GLib's own backlog of 10 is less than one page opens.
  if (socket) g_socket_set_listen_backlog(socket, 128);
  if (!socket || !g_socket_bind(socket, address, true, &error) ||
      !g_socket_listen(socket, &error) ||
      !soup_server_listen_socket(
          server_.get(), socket,
          listener_.certificate.empty() ? SoupServerListenOptions{} : SOUP_SERVER_LISTEN_HTTPS,
          &error)) {
    throw Error("cannot listen on {}, port {}: {}", listener_.address, listener_.port,
                error ? error->message : "the machine has no such network");
  }
}

std::string HttpServer::url() const {
  GSList* uris = soup_server_get_uris(server_.get());
  g_autofree char* text = g_uri_to_string(static_cast<GUri*>(uris->data));
  g_slist_free_full(uris, reinterpret_cast<GDestroyNotify>(g_uri_unref));
  return text;
}

void HttpServer::watch(SoupServerMessage* message) {
  // A request that trickles in must not renew its time, so only these two steps do.
  limits_.allow(socket_of(message), time_to_ask);
  const auto asked = +[](SoupServerMessage* own, HttpServer* self) {
    self->limits_.allow(socket_of(own), time_to_read_answer);
  };
  g_signal_connect(message, "got-body", G_CALLBACK(asked), this);
  // libsoup 3.2 never releases a kept connection that its client closes.
  soup_message_headers_replace(soup_server_message_get_response_headers(message), "Connection",
                               "close");
  // Only a request that passes the checks has its body kept.
  soup_message_body_set_accumulate(soup_server_message_get_request_body(message), false);
}

void HttpServer::check(SoupServerMessage* message, std::string_view path) {
  SoupMessageHeaders* headers = soup_server_message_get_request_headers(message);
  const goffset length = soup_message_headers_get_content_length(headers);
  if (length > largest_body_to_discard) ClientLimits::hang_up(socket_of(message));
  // Many ranges could ask for one clip thousands of times.
  const char* range = soup_message_headers_get_list(headers, "Range");
  if (range && std::string_view(range).find(',') != std::string::npos)
    soup_message_headers_remove(headers, "Range");

  if (!limits_.admits_request(socket_of(message))) {
    set_refusal(message, 429, "this address has sent too many requests");
  } else if (path != "/healthz" && !has_token(message, listener_)) {
    set_refusal(message, SOUP_STATUS_UNAUTHORIZED, "the token is missing or wrong");
    soup_message_headers_replace(
        soup_server_message_get_response_headers(message), "WWW-Authenticate",
        R"(Basic realm="gst-npu: the password is the token", charset="UTF-8")");
  } else if (const std::string reason = why_from_another_site(message, listener_);
             !reason.empty()) {
    set_refusal(message, SOUP_STATUS_FORBIDDEN, reason);
  } else if (soup_message_headers_get_encoding(headers) == SOUP_ENCODING_CHUNKED) {
    set_refusal(message, SOUP_STATUS_LENGTH_REQUIRED, "a body needs a Content-Length");
  } else if (length > largest_body) {
    set_refusal(message, SOUP_STATUS_REQUEST_ENTITY_TOO_LARGE, "a body may have at most 64 KiB");
  } else {
    soup_message_body_set_accumulate(soup_server_message_get_request_body(message), true);
  }
}

void HttpServer::dispatch(SoupServerMessage* message, const char* path, GHashTable* query) {
  const auto request =
      std::make_shared<HttpRequest>(server_.get(), message, query, has_token(message, listener_));
  request->attempt([&] { handler_(split(path, "/"), request); });
}

}  // namespace npu
