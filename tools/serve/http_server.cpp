// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/http_server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "npu/base/text.h"
#include "serve/access.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

/// libsoup answers only once it has read a body, so a very large one ends the connection instead.
constexpr goffset max_body_bytes = 64 << 10, max_discarded_body_bytes = 16 << 20;
constexpr Clock::duration request_timeout = 10s, response_timeout = 120s;

/// libsoup does not know the socket of a connection that it is given, so the address carries it.
GSocket* socket_of(SoupServerMessage* message) {
  return G_SOCKET(
      g_object_get_data(G_OBJECT(soup_server_message_get_remote_address(message)), "socket"));
}

void on_request_started(SoupServer*, SoupServerMessage* message, ClientLimits* limits) {
  const auto allow_response = +[](SoupServerMessage* received, ClientLimits* own) {
    own->allow(socket_of(received), response_timeout);
  };
  g_signal_connect(message, "got-body", G_CALLBACK(allow_response), limits);
  // libsoup 3.2 never releases a kept connection that its client closes.
  soup_message_headers_replace(soup_server_message_get_response_headers(message), "Connection",
                               "close");
  // Only a request that passes the checks has its body kept.
  soup_message_body_set_accumulate(soup_server_message_get_request_body(message), false);
}

}  // namespace

HttpServer::HttpServer(Listener listener, Handler handler)
    : listener_(std::move(listener)),
      handler_(std::move(handler)),
      server_(soup_server_new(nullptr, nullptr)) {
  const SoupServerCallback early = [](SoupServer*, SoupServerMessage* message, const char* path,
                                      GHashTable*, void* self) {
    static_cast<HttpServer*>(self)->check(message, path);
  };
  const SoupServerCallback late = [](SoupServer* server, SoupServerMessage* message,
                                     const char* path, GHashTable*, void* self) {
    const auto& own = *static_cast<HttpServer*>(self);
    const auto request =
        std::make_shared<HttpRequest>(server, message, has_token(message, own.listener_));
    request->attempt([&] { own.handler_(split(path, "/"), request); });
  };
  g_signal_connect(server_.get(), "request-started", G_CALLBACK(on_request_started), &limits_);
  soup_server_add_early_handler(server_.get(), nullptr, early, this, nullptr);
  soup_server_add_handler(server_.get(), nullptr, late, this, nullptr);
  listen();
}

// libsoup 3.2's own listener never frees the GSocket of a connection, which leaks about 470 bytes
// for each request. GIO therefore accepts the connections, and hands libsoup their streams.
void HttpServer::listen() {
  g_autoptr(GSocketAddress) wanted =
      g_inet_socket_address_new_from_string(listener_.address.c_str(), listener_.port);
  g_autoptr(GSocketAddress) bound = nullptr;
  g_autoptr(GError) error = nullptr;
  GSocketListener* sockets = G_SOCKET_LISTENER(sockets_.get());
  g_socket_listener_set_backlog(sockets, 128);
  if (!g_socket_listener_add_address(sockets, wanted, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP,
                                     nullptr, &bound, &error))
    throw Error("cannot listen: {}. The key `listen` sets the address and port.", error->message);
  g_autofree char* url = g_uri_join(
      {}, listener_.certificate ? "https" : "http", nullptr, listener_.address.c_str(),
      g_inet_socket_address_get_port(G_INET_SOCKET_ADDRESS(bound)), "/", nullptr, nullptr);
  url_ = url;
  const auto incoming =
      +[](GSocketService*, GSocketConnection* connection, GObject*, HttpServer* self) -> gboolean {
    self->accept(connection);
    return true;
  };
  g_signal_connect(sockets, "incoming", G_CALLBACK(incoming), this);
}

void HttpServer::accept(GSocketConnection* connection) {
  GSocket* socket = g_socket_connection_get_socket(connection);
  g_autoptr(GSocketAddress) local = g_socket_get_local_address(socket, nullptr);
  g_autoptr(GSocketAddress) peer = g_socket_get_remote_address(socket, nullptr);
  if (!local || !peer) return;
  GInetAddress* client = g_inet_socket_address_get_address(G_INET_SOCKET_ADDRESS(peer));
  g_autofree char* name = g_inet_address_to_string(client);
  if (!limits_.admit_connection(socket, name, request_timeout)) return;
  // The socket owns `peer`, so this is a second address.
  g_autoptr(GSocketAddress) remote = g_inet_socket_address_new(client, 0);
  g_object_set_data_full(G_OBJECT(remote), "socket", g_object_ref(socket), g_object_unref);
  g_socket_set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1, nullptr);
  GTlsCertificate* certificate = listener_.certificate.get();
  g_autoptr(GIOStream) stream =
      certificate ? g_tls_server_connection_new(G_IO_STREAM(connection), certificate, nullptr)
                  : G_IO_STREAM(g_object_ref(connection));
  if (stream) soup_server_accept_iostream(server_.get(), stream, local, remote, nullptr);
}

void HttpServer::check(SoupServerMessage* message, std::string_view path) {
  SoupMessageHeaders* headers = soup_server_message_get_request_headers(message);
  const goffset length = soup_message_headers_get_content_length(headers);
  if (length > max_discarded_body_bytes) ClientLimits::disconnect(socket_of(message));
  // Many ranges could ask for one clip thousands of times.
  const char* range = soup_message_headers_get_list(headers, "Range");
  if (range && std::string_view(range).find(',') != std::string::npos)
    soup_message_headers_remove(headers, "Range");

  if (!limits_.admit_request(socket_of(message))) {
    set_refusal(message, 429, "this address has sent too many requests");
  } else if (path != "/healthz" && !has_token(message, listener_)) {
    set_refusal(message, SOUP_STATUS_UNAUTHORIZED, "the token is missing or wrong");
    soup_message_headers_replace(
        soup_server_message_get_response_headers(message), "WWW-Authenticate",
        R"(Basic realm="gst-npu: the password is the token", charset="UTF-8")");
  } else if (const std::string reason = cross_site_refusal(message, listener_); !reason.empty()) {
    set_refusal(message, SOUP_STATUS_FORBIDDEN, reason);
  } else if (soup_message_headers_get_encoding(headers) == SOUP_ENCODING_CHUNKED) {
    set_refusal(message, SOUP_STATUS_LENGTH_REQUIRED, "a body needs a Content-Length");
  } else if (length > max_body_bytes) {
    set_refusal(message, SOUP_STATUS_REQUEST_ENTITY_TOO_LARGE, "a body may have at most 64 KiB");
  } else {
    soup_message_body_set_accumulate(soup_server_message_get_request_body(message), true);
  }
}

}  // namespace npu
