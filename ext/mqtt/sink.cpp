// SPDX-License-Identifier: LGPL-2.1-or-later
// Publishes to an MQTT broker, with at-least-once delivery. Lines wait in a bounded queue. A
// background thread connects, and reconnects when needed. libmosquitto's own thread serves each
// connection, as its manual requires of a client that connects without blocking.
#include "npu/publish/sink.h"

#include <mosquitto.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <set>

#include "address.h"
#include "npu/base/background_thread.h"
#include "npu/base/error.h"
#include "npu/base/handle.h"
#include "npu/base/modules.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

constexpr size_t most_unconfirmed = 20, most_queued_bytes = size_t{32} << 20;
constexpr int keep_alive_seconds = 10, most_hang_ups = 5;
constexpr auto heartbeat_interval = 3s;

class MqttClient {
 public:
  MqttClient(MqttAddress address, const LineSink::Options& options)
      : address_(std::move(address)),
        capacity_(options.queue_size),
        availability_topic_(options.availability_topic) {
    if (!availability_topic_.empty()) status_.warning = unreachable("it has not answered yet");
  }

  void retain(const std::string& topic, const std::string& state) {
    const std::scoped_lock held(lock_);
    states_[topic] = state;
    unsent_states_.insert(topic);
  }

  void add(std::string message) {
    const std::scoped_lock held(lock_);
    queued_bytes_ += message.size();
    queue_.push_back(std::move(message));
    for (; queue_.size() > capacity_ || (queued_bytes_ > most_queued_bytes && queue_.size() > 1);
         ++status_.dropped)
      take_oldest();
  }

  void drain(Clock::duration timeout) {
    std::unique_lock held(lock_);
    emptied_.wait_for(held, timeout, [&] {
      return queue_.empty() && unconfirmed_.empty() && unsent_states_.empty() &&
             unconfirmed_states_.empty();
    });
  }

  LineSink::Status status() const {
    const std::scoped_lock held(lock_);
    LineSink::Status now = status_;
    now.waiting = queue_.size() + unconfirmed_.size();
    return now;
  }

  void run(const BackgroundThread::Pause& pause) {
    for (Clock::duration delay = 0s; pause(delay);
         delay = std::clamp<Clock::duration>(connected_ ? 0s : 2 * delay, 100ms, 2s)) {
      const std::string cause = run_connection(pause);
      const std::scoped_lock held(lock_);
      unconfirmed_states_.clear();
      status_.warning = unreachable(cause);
      for (const auto& [topic, state] : states_) unsent_states_.insert(topic);
      heartbeat_id_ = 0;
      next_heartbeat_ = {};
      for (Sent& sent : unconfirmed_) sent.id = 0;
      // A broker disconnects when it rejects a message, such as one that is too large.
      if (connected_ && !unconfirmed_.empty() && ++unconfirmed_.front().hang_ups == most_hang_ups) {
        unconfirmed_.pop_front();
        ++status_.dropped;
      }
    }
  }

 private:
  struct Sent {
    std::string message;
    int id = 0;  ///< 0 until it has been sent on this connection.
    int hang_ups = 0;
  };

  std::string unreachable(const std::string& cause) const {
    return fmt::format("The broker {}:{} cannot be reached, so messages wait: {}", address_.host,
                       address_.port, cause);
  }

  /// Connects, and sends until the connection ends. Returns the reason why it ended.
  std::string run_connection(const BackgroundThread::Pause& pause) {
    connected_ = ended_ = false;
    cause_.clear();
    const Handle<mosquitto, mosquitto_destroy> client(mosquitto_new(nullptr, true, this));
    int result = client ? set_up(client.get()) : MOSQ_ERR_NOMEM;
    if (result == MOSQ_ERR_SUCCESS)
      result = mosquitto_connect_async(client.get(), address_.host.c_str(), address_.port,
                                       keep_alive_seconds);
    if (result == MOSQ_ERR_SUCCESS) result = mosquitto_loop_start(client.get());
    if (result != MOSQ_ERR_SUCCESS) return cause_.empty() ? mosquitto_strerror(result) : cause_;

    const Clock::time_point deadline = Clock::now() + keep_alive_seconds * 1s;
    while (!ended_ && (connected_ || Clock::now() < deadline) && pause(10ms)) {
      if (connected_) send_some(client.get());
    }
    // A broker does not send the last will of a client that says goodbye.
    if (connected_ && !availability_topic_.empty())
      send_state(client.get(), availability_topic_, "offline");
    mosquitto_disconnect(client.get());
    // While it is still connecting, the thread has nothing to say goodbye on, and is cancelled.
    mosquitto_loop_stop(client.get(), !connected_ && !ended_);
    return cause_.empty() ? "it does not answer" : cause_;
  }

  void note_cause(const char* text) {
    const std::scoped_lock held(cause_lock_);
    if (cause_.empty()) cause_ = text;
  }

  int set_up(mosquitto* client) const {
    mosquitto_connect_callback_set(client, [](mosquitto*, void* self, int answer) {
      static_cast<MqttClient*>(self)->on_answer(answer);
    });
    mosquitto_publish_callback_set(client, [](mosquitto* own, void* self, int id) {
      static_cast<MqttClient*>(self)->on_confirmation(id);
      static_cast<MqttClient*>(self)->send_some(own);
    });
    mosquitto_disconnect_callback_set(client, [](mosquitto* own, void* self, int result) {
      static_cast<MqttClient*>(self)->note_cause(mosquitto_strerror(result));
      static_cast<MqttClient*>(self)->ended_ = true;
      mosquitto_disconnect(own);  // Otherwise the library would reconnect by itself.
    });
    // Only libmosquitto's log says what is wrong with a certificate.
    mosquitto_log_callback_set(client, [](mosquitto*, void* self, int level, const char* text) {
      if (level == MOSQ_LOG_ERR) static_cast<MqttClient*>(self)->note_cause(text);
    });
    mosquitto_int_option(client, MOSQ_OPT_TCP_NODELAY, 1);
    if (!availability_topic_.empty())
      mosquitto_will_set(client, availability_topic_.c_str(), 7, "offline", 1, true);
    const int result =
        address_.user.empty()
            ? MOSQ_ERR_SUCCESS
            : mosquitto_username_pw_set(client, address_.user.c_str(), address_.password.c_str());
    if (result != MOSQ_ERR_SUCCESS || !address_.tls) return result;
    return address_.ca_file.empty() ? mosquitto_int_option(client, MOSQ_OPT_TLS_USE_OS_CERTS, 1)
                                    : mosquitto_tls_set(client, address_.ca_file.c_str(), nullptr,
                                                        nullptr, nullptr, nullptr);
  }

  /// Publishing only queues a message for the library's thread, so add() never waits for the
  /// network. A message that the library does not take is tried again the next time.
  void send_some(mosquitto* client) {
    const std::scoped_lock held(lock_);
    send_states(client);
    while (!queue_.empty() && unconfirmed_.size() < most_unconfirmed)
      unconfirmed_.push_back({take_oldest()});
    for (Sent& sent : unconfirmed_) {
      if (sent.id != 0) continue;
      if (mosquitto_publish(client, &sent.id, address_.topic.c_str(),
                            static_cast<int>(sent.message.size()), sent.message.data(), 1,
                            false) == MOSQ_ERR_SUCCESS)
        continue;
      sent.id = 0;
      return;
    }
  }

  /// Returns the message's id, or 0 if the library did not take it.
  static int send_state(mosquitto* client, const std::string& topic, const std::string& state) {
    int id = 0;
    const int result = mosquitto_publish(client, &id, topic.c_str(), static_cast<int>(state.size()),
                                         state.data(), 1, true);
    return result == MOSQ_ERR_SUCCESS ? id : 0;
  }

  /// `online` is repeated. That finds a frozen broker sooner than MQTT's keep-alive does, and
  /// overrides the last will of an earlier connection, which may fire late.
  void send_states(mosquitto* client) {
    std::erase_if(unsent_states_, [&](const std::string& topic) {
      const int id = send_state(client, topic, states_[topic]);
      if (id != 0) unconfirmed_states_.insert(id);
      return id != 0;
    });
    if (availability_topic_.empty() || Clock::now() < next_heartbeat_) return;
    next_heartbeat_ = Clock::now() + heartbeat_interval;
    if (heartbeat_id_ != 0) {
      status_.warning = unreachable("it does not answer");
    } else {
      heartbeat_id_ = send_state(client, availability_topic_, "online");
    }
  }

  std::string take_oldest() {
    std::string message = std::move(queue_.front());
    queue_.pop_front();
    queued_bytes_ -= message.size();
    return message;
  }

  void on_answer(int answer) {
    connected_ = answer == 0;
    if (!connected_) note_cause(mosquitto_connack_string(answer));
    const std::scoped_lock held(lock_);
    if (connected_) status_.warning.clear();
    status_.connections += connected_ ? 1 : 0;
  }

  void on_confirmation(int id) {
    const std::scoped_lock held(lock_);
    if (id == heartbeat_id_) {
      heartbeat_id_ = 0;
      status_.warning.clear();
    }
    unconfirmed_states_.erase(id);
    status_.delivered +=
        std::erase_if(unconfirmed_, [&](const Sent& sent) { return sent.id == id; });
    emptied_.notify_all();
  }

  const MqttAddress address_;
  const size_t capacity_;
  const std::string availability_topic_;
  std::atomic<bool> connected_{false}, ended_{false};
  std::mutex cause_lock_;  // Guards the cause while the library's thread runs.
  std::string cause_;      ///< The first reason given for the end of this connection.

  mutable std::mutex lock_;  // Guards the rest.
  std::condition_variable emptied_;
  std::deque<std::string> queue_;
  size_t queued_bytes_ = 0;
  std::deque<Sent> unconfirmed_;
  std::map<std::string, std::string> states_;  ///< By topic.
  std::set<std::string> unsent_states_;
  std::set<int> unconfirmed_states_;  ///< The ids of their messages on this connection.
  int heartbeat_id_ = 0;              ///< 0 once the broker has confirmed it.
  Clock::time_point next_heartbeat_;
  LineSink::Status status_;
};

class MqttSink : public LineSink {
 public:
  explicit MqttSink(const std::shared_ptr<MqttClient>& client)
      : client_(client), thread_("npu-mqtt", std::bind_front(&MqttClient::run, client)) {}

  void write(std::string_view line) override {
    client_->add(std::string(line.substr(0, line.size() - 1)));
  }
  void retain(const std::string& topic, const std::string& state) override {
    client_->retain(topic, state);
  }
  void drain(Clock::duration timeout) override { client_->drain(timeout); }
  Status status() const override { return client_->status(); }

 private:
  std::shared_ptr<MqttClient> client_;
  BackgroundThread thread_;
};

class Mqtt : public LineSinkFactory {
 public:
  std::unique_ptr<LineSink> connect(const std::string& address,
                                    const LineSink::Options& options) override {
    static const int started = mosquitto_lib_init();
    if (started != MOSQ_ERR_SUCCESS)
      throw Error("libmosquitto does not start: {}", mosquitto_strerror(started));
    return std::make_unique<MqttSink>(
        std::make_shared<MqttClient>(MqttAddress(address, options), options));
  }
};

}  // namespace
}  // namespace npu

NPU_DEFINE_MODULE(npu::LineSinkFactory, npu::Mqtt, R"(
name: mqtt
kind: sink
serves: [mqtt, mqtts]
)")
