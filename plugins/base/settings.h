// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "base/element.h"
#include "npu/base/text.h"

namespace npu {

/// The values of an element's properties, which are the fields of a `Settings`. Safe to use from
/// any thread.
template <class Settings>
class SettingsHolder {
 public:
  /// The values that the application sees. Some may not be applied yet.
  std::shared_ptr<const Settings> settings() const {
    const std::scoped_lock held(lock_);
    return visible_;
  }

  template <class Value>
  void change(const char* property, Value Settings::* field, Value value) {
    const Change made{property, [field, value](Settings& to) { to.*field = value; },
                      [field, value](const Settings& in) { return in.*field == value; }};
    const std::scoped_lock held(lock_);
    std::erase(pending_, made);
    pending_.push_back(made);
    visible_ = std::make_shared<Settings>(with(*visible_, {made}));
  }

 protected:
  struct Change {
    std::string property;
    std::function<void(Settings&)> make;
    std::function<bool(const Settings&)> is_in;

    bool operator==(const Change& other) const { return property == other.property; }
  };
  using Changes = std::vector<Change>;

  static Settings with(Settings settings, const Changes& changes) {
    for (const Change& one : changes) one.make(settings);
    return settings;
  }

  /// The changes since the last call.
  Changes take_changes() {
    const std::scoped_lock held(lock_);
    return std::exchange(pending_, {});
  }

  /// Shows the application these values, with the changes that have not been taken yet.
  void reset_to(const Settings& values) {
    const std::scoped_lock held(lock_);
    visible_ = std::make_shared<Settings>(with(values, pending_));
  }

 private:
  mutable std::mutex lock_;  // Guards the rest.
  std::shared_ptr<const Settings> visible_ = std::make_shared<Settings>();
  Changes pending_;
};

/// An element whose properties can be changed while it plays.
///
/// A bad value is an error when the element starts. While it plays, a change is checked before the
/// next frame, and is committed only if it passes. Otherwise there is a warning, and the property
/// shows its old value again.
template <class Settings>
class ElementWith : public Element, public SettingsHolder<Settings> {
 public:
  using Element::Element;

 protected:
  // A change while playing passes through prepare(), check() and apply(). The first two postpone a
  // value that cannot be judged yet by resetting it to that of applied(). It comes again with the
  // next frame.

  /// Starts what `next` needs before it can be checked, such as the load of a model.
  virtual void prepare(Settings& /*next*/) {}
  /// Throws if `next` would fail on this frame. It changes nothing in the element.
  virtual void check(Settings& /*next*/, GstBuffer* /*frame*/) {}
  /// Puts `next` into effect. It may throw, but only before it has changed anything.
  virtual void apply(const Settings& next) = 0;
  /// Lets go of what prepare() started, because every change has been applied or refused.
  virtual void discard_prepared() {}

  /// The values in use. Only the streaming thread may call this.
  const Settings& applied() const { return applied_; }

 private:
  using Change = typename SettingsHolder<Settings>::Change;
  using Changes = std::vector<Change>;

  void apply_settings(bool is_starting) final {
    if (is_starting) {
      this->take_changes();
      postponed_.clear();
      applied_ = *this->settings();
    }
    with_kind(ErrorKind::settings, [&] { apply(applied_); });
  }

  void commit_changes(GstBuffer* frame) final {
    const Changes fresh = this->take_changes();
    if (fresh.empty() && postponed_.empty()) return;

    // The postponed changes form one group, and each fresh change is a group of its own.
    Changes all = std::exchange(postponed_, {});
    for (const Change& one : fresh) std::erase(all, one);
    std::vector<Changes> groups;
    if (!all.empty()) groups.push_back(all);
    for (const Change& one : fresh) {
      groups.push_back({one});
      all.push_back(one);
    }
    // Properties may depend on each other, so the groups are first tried together.
    if (groups.size() == 1 || error_from_commit(all, frame)) commit_each(groups, frame);
    if (postponed_.empty()) discard_prepared();
  }

  void commit_each(const std::vector<Changes>& groups, GstBuffer* frame) {
    std::vector<std::pair<Changes, Error>> refusals;
    for (const Changes& group : groups) {
      if (const auto error = error_from_commit(group, frame)) refusals.emplace_back(group, *error);
    }
    for (const auto& [group, error] : refusals) refuse(group, error);
  }

  std::optional<Error> error_from_commit(const Changes& changes, GstBuffer* frame) try {
    Settings next = this->with(applied_, changes);
    prepare(next);
    check(next, frame);
    const auto is_accepted = [&](const Change& one) { return one.is_in(next); };
    if (std::ranges::any_of(changes, is_accepted)) {
      apply(next);
      applied_ = next;
    }
    std::remove_copy_if(changes.begin(), changes.end(), std::back_inserter(postponed_),
                        is_accepted);
    return std::nullopt;
  } catch (const std::exception& error) {
    return Error(kind_of(error, ErrorKind::settings), "{}", error.what());
  }

  void refuse(const Changes& changes, const Error& error) {
    this->reset_to(this->with(applied_, postponed_));
    std::vector<std::string> names;
    for (const Change& one : changes) {
      g_object_notify(G_OBJECT(self()), one.property.c_str());
      names.push_back(one.property);
    }
    warn(fmt::format("Keeping the old value. {} cannot be changed: {}", join(names), error.what()),
         error.kind());
  }

  // Only the streaming thread uses these two.
  Settings applied_;
  Changes postponed_;
};

}  // namespace npu
