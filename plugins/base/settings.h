// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "base/element.h"

namespace npu {

/// An element whose properties are the fields of a `Settings`.
///
/// A property can be set from any thread, and takes effect before the next frame. A bad value is an
/// error when the element starts. While it plays, a bad value is a warning, and the property goes
/// back to its old value.
template <class Settings>
class ElementWith : public Element {
 public:
  using Element::Element;

  /// The values that the application sees. Some may not be applied yet. Any thread may call this.
  std::shared_ptr<const Settings> settings() const {
    const std::scoped_lock held(lock_);
    return visible_;
  }

  template <class Value>
  void change(const char* property, Value Settings::* field, Value value) {
    const std::scoped_lock held(lock_);
    std::erase_if(pending_, [&](const Change& earlier) { return earlier.property == property; });
    pending_.push_back({property, [field, value](Settings& to) { to.*field = value; }});
    visible_ = with(*visible_, pending_.back());
  }

 protected:
  /// Applies `next`. If it throws, it must leave the element unchanged.
  virtual void apply(const Settings& next) = 0;

  /// Whether the last frame showed that the settings work. Some bad values fail only on a frame. If
  /// process() throws before this has returned true, the changes since the last working settings
  /// are undone and the frame is processed again.
  virtual bool frame_proved_settings() const { return true; }
  bool settings_on_trial() const { return fallback_ != nullptr; }

  /// The values in use. Only the streaming thread may call this.
  const Settings& applied() const { return *applied_; }

  /// Undoes a value that apply() accepted but that failed later. `restored` holds the values that
  /// are really in use.
  void roll_back(Settings restored, const std::exception& error) {
    applied_ = std::make_shared<Settings>(std::move(restored));
    show_applied();
    warn_of_refusal(error);
  }

 private:
  struct Change {
    std::string_view property;
    std::function<void(Settings&)> make;
  };

  static std::shared_ptr<const Settings> with(Settings settings, const Change& change) {
    change.make(settings);
    return std::make_shared<Settings>(std::move(settings));
  }

  void update_settings(bool playing, bool pads_changed) final {
    std::unique_lock held(lock_);
    const std::vector<Change> changes = std::exchange(pending_, {});
    const std::shared_ptr<const Settings> wanted = visible_;
    held.unlock();
    if (playing && changes.empty() && !pads_changed) return;
    if (!playing || changes.empty()) {
      if (!playing) fallback_.reset();
      with_kind(ErrorKind::settings, [&] { apply(*(applied_ = wanted)); });
      return;
    }
    // Properties may depend on each other, so they are first tried together.
    if (changes.size() > 1 && !try_to_apply(wanted)) return;
    std::vector<Error> refusals;
    for (const Change& change : changes) {
      if (const std::optional<Error> error = try_to_apply(with(*applied_, change)))
        refusals.push_back(
            Error(error->kind(), "{} cannot be changed: {}", change.property, error->what()));
    }
    if (!refusals.empty()) show_applied();
    for (const Error& error : refusals) warn_of_refusal(error);
  }

  std::optional<Error> try_to_apply(std::shared_ptr<const Settings> next) try {
    apply(*next);
    if (!fallback_) fallback_ = applied_;
    applied_ = std::move(next);
    return std::nullopt;
  } catch (const std::exception& error) {
    return Error(kind_of(error, ErrorKind::settings), "{}", error.what());
  }

  void process_or_undo(GstBuffer* buffer) final {
    try {
      process(buffer);
    } catch (const std::exception& error) {
      const std::shared_ptr<const Settings> fallback = std::exchange(fallback_, nullptr);
      if (!fallback) throw;
      apply(*(applied_ = fallback));
      process(buffer);
      roll_back(*fallback, error);
    }
    if (fallback_ && frame_proved_settings()) fallback_.reset();
  }

  /// Resets the visible values to the applied ones, plus the changes that are still pending.
  void show_applied() {
    notify_of([&] {
      const std::scoped_lock held(lock_);
      visible_ = applied_;
      for (const Change& change : pending_) visible_ = with(*visible_, change);
    });
  }

  // Only the streaming thread uses these two.
  std::shared_ptr<const Settings> applied_ = std::make_shared<Settings>();
  std::shared_ptr<const Settings>
      fallback_;  ///< The last working settings, while newer ones are untested.

  mutable std::mutex lock_;  // Guards the rest.
  std::shared_ptr<const Settings> visible_ = applied_;
  std::vector<Change> pending_;
};

}  // namespace npu
