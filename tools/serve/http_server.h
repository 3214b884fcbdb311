// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "serve/client_limits.h"
#include "serve/config.h"
#include "serve/http_request.h"

namespace npu {

/// Listens on the main loop, and hands on the requests that pass its checks. Only /healthz passes
/// without the token.
class HttpServer {
 public:
  /// Gets the parts of the request's path.
  using Handler =
      std::function<void(const std::vector<std::string>&, const std::shared_ptr<HttpRequest>&)>;

  HttpServer(Listener listener, Handler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;

  /// Takes the token, the host names and the certificate. The address stays.
  void configure(const Listener& listener) { listener_ = listener; }
  /// The address for a browser, with the port that was chosen if the listener's is 0.
  const std::string& url() const { return url_; }
  void tick() { limits_.sweep(); }

 private:
  void listen();
  void accept(GSocketConnection* connection);
  void check(SoupServerMessage* message, std::string_view path);

  Listener listener_;
  Handler handler_;
  ClientLimits limits_;
  std::string url_;
  Handle<SoupServer, g_object_unref> server_;
  Handle<GSocketService, g_object_unref> sockets_{g_socket_service_new()};
};

}  // namespace npu
