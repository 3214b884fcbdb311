// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "npu/results/attribute.h"

namespace npu {

class FeatureMaps;

/// A vector of length 1 that stands for who or what was seen.
struct Embedding {
  std::shared_ptr<const Model> model;
  std::vector<float> values;
  bool repeated = false;  ///< It is from an earlier frame of the same track.
};

struct Identity {
  std::string name;
  float similarity = 0;
};

/// A polygon or a line of npuzones, and what has happened there.
struct Zone {
  enum class Kind { area, exclusion, line };
  /// Of tracks, since the start.
  struct Totals {
    int64_t entered = 0, forward = 0, backward = 0;
  };

  std::string name;
  Kind kind = Kind::area;
  std::vector<Point> points;
  int count = 0;  ///< Objects in it now.
  Totals totals;
};

struct ZonePresence {
  std::string zone;
  std::optional<double> seconds;  ///< Known for tracks.
};

struct Crossing {
  std::string line;
  bool forward;
};

/// In lower case.
using Labels = std::shared_ptr<const std::vector<std::string>>;

/// A track's number and label. Two trackers, for two labels, may give the same numbers.
using TrackKey = std::pair<int64_t, std::string>;

struct Object {
  int id = 0;  ///< Unique within its frame.
  std::optional<int> parent;
  std::string label;
  float score = 1;
  Box box;
  std::vector<Point> landmarks;
  std::vector<Embedding> embeddings;  ///< One for each embedding stage, in their order.
  std::optional<Identity> identity;
  std::optional<int64_t> track;
  bool predicted = false;  ///< It follows a track, on a frame where its detector did not look.
  bool withheld = false;   ///< npuresizer selects it, but gives the next model no crop this time.
  Labels unsearched;       ///< What a detector would have looked for in that crop.
  std::vector<ZonePresence> zones;
  std::vector<Crossing> crossings;  ///< On this frame.
  bool foreign = false;             ///< It came from another plugin's region of interest.
  std::optional<int> class_index;
  std::optional<Mask> mask;           ///< It counts only inside the box.
  std::vector<Attribute> attributes;  ///< In the order of their stages.

  /// It must have a track.
  TrackKey track_key() const { return {*track, label}; }
  /// With all that lies on it. `limit` clips the box.
  void move(const Affine& map, const Box& limit);
};

/// What is known of a frame. Coordinates are in its pixels.
struct Results {
  static constexpr size_t max_objects = 65'536;

  Size frame;
  bool inferred = false;  ///< A model ran on it, so having no objects means that none are there.
  bool skipped = false;   ///< A model passed it over, so it may show what no object covers.
  std::vector<Object> objects;
  std::vector<Embedding> embeddings;  ///< Of the whole frame.
  std::vector<Attribute> attributes;  ///< Likewise.
  /// What a backbone made, for the heads after it, and where its input lay.
  std::shared_ptr<const FeatureMaps> features;
  Affine features_to_frame;
  Labels labels;         ///< All that the detectors so far can give. Null before the first.
  bool tracked = false;  ///< A tracker has seen it.
  std::vector<int64_t> ended_tracks;
  /// Sorted. The frame on which a track ends may be dropped on the way, so later stages go by
  /// these.
  std::vector<TrackKey> live_tracks;
  std::vector<Zone> zones;
  /// How many of other plugins' regions of interest have been made objects.
  int adopted_regions = 0;
  int adopted_detections = 0;  ///< Likewise of GstAnalytics.
  /// It was scaled to other proportions, perhaps with borders that the coordinates know nothing of.
  bool reshaped = false;

  /// Adds to `labels`.
  void note_label(const std::string& label);
  /// Gives the object an id and clips its box. A box that is not finite becomes an empty one.
  /// Throws past the limit.
  Object& add(Object object);
  const Object* find(int id) const;
  Object* find(int id);
  /// Follows the frame into a picture of `size`. Objects that are not in that picture go.
  void move(const Affine& to_picture, Size size);
};

Labels united(const Labels& some, const Labels& others);

/// The labels that a `select` property lists. An empty list selects everything.
class Selection {
 public:
  explicit Selection(const std::string& labels = "");

  bool has(const Object& object) const;
  bool has_any(const std::vector<std::string>& labels) const;
  /// The first of its own that is not one of those, or nothing.
  std::string first_outside(const std::vector<std::string>& labels) const;
  bool everything() const { return labels_.empty(); }

 private:
  std::vector<std::string> labels_;
};

}  // namespace npu
