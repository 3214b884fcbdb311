// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "npu/analytics/zone_map.h"

namespace npu {

/// What a service has seen: events, their pictures, and totals. docs/serve.md has the format. Times
/// are milliseconds since 1970, in UTC. After a write has thrown, the history must be opened anew.
class History {
 public:
  static constexpr int version = 1;

  struct Event {
    std::string camera;
    std::string visit;   ///< The same for all events of one visit.
    std::string person;  ///< Empty if the track has no name.
    int64_t time = 0;
    int64_t since = 0;         ///< When the visit began.
    int64_t service_time = 0;  ///< When it happened, on the clock of ClockRecord::service_time.
    std::string json;
    /// The zone or line whose total this event raises, and which total. Both may be empty.
    std::string place, total;
    std::string blur;  ///< The labels that are hidden in the crop.
    std::string crop, embedding;
  };
  /// An event without its large parts.
  struct Entry {
    int64_t id = 0;  ///< It is never reused.
    std::string camera, visit, person, json, blur;
    bool has_crop = false, has_embedding = false, has_clip = false;
  };
  struct Query {
    std::string camera;  ///< Empty for all cameras.
    int64_t before = INT64_MAX;
    int64_t limit = 100;
  };
  enum class Part { crop, embedding, clip };
  /// For each zone or line: `entered`, `forward` or `backward`, and how often.
  using Totals = std::map<std::string, std::map<std::string, int64_t>>;
  struct Summary {
    Totals totals;
    Occupancy occupancy;
    std::string last_person;
    bool is_known = false;  ///< False until it is read. The totals must not be shown as 0 then.
  };
  /// What the service's clocks showed when it last wrote.
  struct ClockRecord {
    int64_t time = 0;
    /// A clock that nobody can set. It stands still while the service is stopped.
    int64_t service_time = 0;
    /// The events from this id on were stamped after the last jump of the wall clock.
    int64_t first_steady_event = 0;

    bool operator==(const ClockRecord&) const = default;
  };
  /// An event has expired if it is before either limit.
  struct Expiry {
    int64_t service_time = 0;
    int64_t time = INT64_MIN;  ///< It applies from `first_steady_event` on.
    int64_t first_steady_event = 0;
  };
  /// A stretch of one camera's time.
  struct Span {
    std::string camera;
    int64_t start = 0, end = 0;
  };
  struct Clip {
    Span span;
    std::string bytes;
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
  virtual void set_occupancy(const std::string& camera, const Occupancy& occupancy) = 0;
  /// Notes whose visit an event belongs to, so that visits_of() finds it.
  virtual void assign(int64_t event, const std::string& person) = 0;
  /// The people who have visits.
  virtual std::vector<std::string> people() = 0;
  /// The person's visits that began by that time.
  virtual std::vector<std::string> visits_of(const std::string& person, int64_t time) = 0;

  /// The ids of the galleries' removals that have been carried out here.
  virtual std::set<std::string> removals() = 0;
  virtual void add_removals(std::span<const std::string> ids) = 0;

  /// For a history without a record, this is made up from its newest event.
  virtual std::optional<ClockRecord> clock() = 0;
  virtual void set_clock(const ClockRecord& record) = 0;

  // The rest erase, also on a full disk. Totals are kept.

  /// Erases visits and every clip of the same camera and time. Returns when they took place.
  virtual std::vector<Span> forget(std::span<const std::string> visits) = 0;
  /// Takes one short step, and returns false if there was nothing to do. It erases what has
  /// expired. While the rest is larger than `bytes`, clips go first, then crops, and events last.
  virtual bool prune(const Expiry& expiry, int64_t bytes) = 0;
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
