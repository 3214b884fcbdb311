// SPDX-License-Identifier: LGPL-2.1-or-later
#include "serve/client_limits.h"

#include <algorithm>

namespace npu {
namespace {

using namespace std::chrono_literals;

constexpr size_t most_connections = 256;
constexpr ptrdiff_t most_connections_of_client = 64;
/// 500 requests a second, in bursts of up to 1,000.
constexpr Clock::duration time_of_request = 2ms, longest_burst = 2s;

std::string client_of(GSocket* socket) {
  g_autoptr(GSocketAddress) peer = g_socket_get_remote_address(socket, nullptr);
  if (!G_IS_INET_SOCKET_ADDRESS(peer)) return "";
  g_autofree char* text =
      g_inet_address_to_string(g_inet_socket_address_get_address(G_INET_SOCKET_ADDRESS(peer)));
  return text;
}

}  // namespace

void ClientLimits::allow(GSocket* socket, Clock::duration time) {
  if (!socket) return;
  if (!connections_.contains(socket)) {
    sweep();
    const std::string client = client_of(socket);
    const auto own = std::ranges::count_if(
        connections_, [&](const auto& entry) { return entry.second.client == client; });
    if (connections_.size() >= most_connections || own >= most_connections_of_client)
      return hang_up(socket);
    connections_[socket] = {Handle<GSocket, g_object_unref>(g_object_ref(socket)), client};
  }
  connections_[socket].deadline = Clock::now() + time;
}

bool ClientLimits::admits_request(GSocket* socket) {
  const auto connection = connections_.find(socket);
  if (connection == connections_.end()) return false;
  Clock::time_point& used = used_until_[connection->second.client];
  if (used > Clock::now() + longest_burst) return false;
  used = std::max(used, Clock::now()) + time_of_request;
  return true;
}

void ClientLimits::sweep() {
  const Clock::time_point now = Clock::now();
  std::erase_if(connections_, [&](const auto& entry) {
    if (g_socket_is_closed(entry.first)) return true;
    if (now < entry.second.deadline) return false;
    hang_up(entry.first);
    return true;
  });
  std::erase_if(used_until_, [&](const auto& entry) { return entry.second < now; });
}

}  // namespace npu
