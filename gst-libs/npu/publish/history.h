// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace npu {

/// What a service has seen: events, their pictures, and totals. docs/serve.md has the format. Times
/// are milliseconds since 1970, in UTC.
class History {
 public:
  static constexpr int version = 1;

  struct Event {
    std::string camera;
    std::string visit;   ///< The same for all events of one visit.
    std::string person;  ///< Empty if the track has no name.
    int64_t time = 0;
    int64_t since = 0;  ///< When the visit began.
    std::string json;
    /// The zone or line whose total this event raises, and which total. Both may be empty.
    std::string place, total;
    std::string blur;  ///< The labels that are hidden in the crop.
    std::string crop, embedding;
  };
  struct Clip {
    std::string camera;
    int64_t start = 0, end = 0;
    std::string bytes;
  };
  /// An event without its large parts.
  struct Entry {
    int64_t id = 0;  ///< It is never reused.
    std::string camera, person, json, blur;
    bool has_crop = false, has_embedding = false, has_clip = false;
  };
  struct Query {
    std::string camera;  ///< Empty for all cameras.
    int64_t before = INT64_MAX;
    int64_t most = 100;
  };
  enum class Part { crop, embedding, clip };
  /// For each zone or line: `entered`, `forward` or `backward`, and how often.
  using Totals = std::map<std::string, std::map<std::string, int64_t>>;
  struct Summary {
    Totals totals;
    std::string last_person;
  };

  virtual ~History() = default;

  /// Stores the events and raises their totals, all or none. It returns once they are on the disk.
  virtual void add_events(std::span<const Event> events) = 0;
  virtual void add_clip(const Clip& clip) = 0;
  /// The events whose id is below `before`, newest first.
  virtual std::vector<Entry> latest(const Query& query) = 0;
  /// Empty if there is no such event, or if it lacks that part.
  virtual std::string read(int64_t event, Part part) = 0;
  virtual Summary summary(const std::string& camera) = 0;
  /// Notes whose visit an event belongs to, so that forget() finds it.
  virtual void assign(int64_t event, const std::string& person) = 0;
  /// Erases a person's visits, and every clip of the same camera and time. Totals are kept.
  /// Returns when each camera last saw the person.
  virtual std::map<std::string, int64_t> forget(const std::string& person) = 0;
  /// The people who have visits, each with what note_gallery() was last told, or an empty string.
  virtual std::map<std::string, std::string> people() = 0;
  virtual void note_gallery(const std::string& person, const std::string& gallery) = 0;
  /// Erases what is older than `time`, and then the oldest until the rest fits in `bytes`.
  /// It leaves the rest for the next call if that takes long. Returns whether any event has gone.
  virtual bool prune(int64_t time, int64_t bytes) = 0;
};

/// The interface of a module that keeps histories.
class HistoryStore {
 public:
  static constexpr const char* module_kind = "history";

  virtual ~HistoryStore() = default;
  /// Creates the file if there is none.
  virtual std::unique_ptr<History> open(const std::string& path) = 0;
};

}  // namespace npu
