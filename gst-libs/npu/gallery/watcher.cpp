// SPDX-License-Identifier: LGPL-2.1-or-later
#include "npu/gallery/watcher.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <utility>

#include "npu/base/error.h"

namespace npu {

using namespace std::chrono_literals;

/// The `source` of every face in a cache. It distinguishes a cache from a real gallery, which must
/// not be overwritten.
constexpr const char* cached_source = "cache";

class GalleryWatcher::State {
 public:
  State(std::string location, std::string cache)
      : location_(std::move(location)),
        cache_(std::move(cache)),
        on_server_(is_server_address(location_)) {
    // This throws for an unknown scheme. An unreachable server is only a warning.
    store_for(location_);
    if (!on_server_) {
      update();
    } else if (std::filesystem::exists(cache_)) {
      load_cache();
    }
  }

  /// Returns whether the gallery could be reached.
  bool check() {
    try {
      update();
      return true;
    } catch (const std::exception& error) {
      gallery_.reset();
      set_warning(fmt::format("Going on with the {} faces that are known: {}",
                              view().gallery_index->contents().faces.size(), error.what()));
      return false;
    }
  }

  void wait_for_first_check() {
    std::unique_lock held(lock_);
    checked_.wait_for(held, 5s, [&] { return checks_ > 0; });
  }

  View view() const {
    const std::scoped_lock held(lock_);
    if (!view_.warning.empty() || Clock::now() - last_check_ < (checks_ > 0 ? 15s : 5s))
      return view_;
    return {view_.gallery_index,
            fmt::format("The gallery {} does not answer. Going on with the faces that are known.",
                        without_password(location_))};
  }

 private:
  void update() {
    if (!on_server_ && !std::filesystem::exists(location_)) {
      if (!std::exchange(revision_, "").empty()) publish(std::make_shared<GalleryIndex>());
      set_warning(missing_gallery_warning());
      return;
    }
    const bool fresh = !gallery_;
    if (fresh) gallery_ = Gallery::open(location_, Gallery::Access::read);
    // Get the revision first, so that a change during the read is noticed next time.
    const std::string revision = gallery_->revision();
    const bool changed = std::exchange(revision_, revision) != revision || fresh;
    if (changed) {
      Gallery::Contents contents = gallery_->read(true);
      if (!fill_in_embeddings(contents)) contents = gallery_->read();
      publish(with_context(without_password(location_),
                           [&] { return std::make_shared<GalleryIndex>(std::move(contents)); }));
    }
    const bool retry = !cache_warning_.empty() && Clock::now() > last_save_ + 2s;
    if ((changed || retry) && on_server_ && !cache_.empty()) save_cache();
    set_warning(revision.empty() ? missing_gallery_warning() : cache_warning_);
  }

  std::string missing_gallery_warning() const {
    return fmt::format(
        "There is no gallery {} yet, so everyone is unknown. `gst-npu gallery add` makes one.",
        without_password(location_));
  }

  void load_cache() {
    std::shared_ptr<GalleryIndex> gallery_index;
    try {
      gallery_index =
          std::make_shared<GalleryIndex>(Gallery::open(cache_, Gallery::Access::read)->read());
    } catch (const Error& error) {
      // It may be some other file of the user's, so it is neither used nor replaced.
      cache_warning_ =
          fmt::format("The cache is not used. Delete it to have it made again: {}", error.what());
      cache_.clear();
      return;
    }
    const std::vector<Face>& faces = gallery_index->contents().faces;
    if (std::ranges::count(faces, cached_source, &Face::source) != std::ssize(faces)) {
      throw Error(
          "the cache {} is a gallery, which would be overwritten. Name another file; `gst-npu "
          "gallery copy` takes a gallery to the server.",
          cache_);
    }
    publish(std::move(gallery_index));
  }

  /// Takes the embeddings that a brief read left out from the current index. Returns whether the
  /// index had all of them.
  bool fill_in_embeddings(Gallery::Contents& contents) const {
    const auto gallery_index = view().gallery_index;
    const std::vector<Face>& known = gallery_index->contents().faces;
    for (Face& face : contents.faces) {
      if (!face.embedding.empty()) continue;
      const auto same = std::ranges::lower_bound(known, face.id, {}, &Face::id);
      if (same == known.end() || same->id != face.id) return false;
      face.embedding = same->embedding;
    }
    return true;
  }

  void save_cache() {
    Gallery::Contents contents = view().gallery_index->contents();
    for (Face& face : contents.faces) face.source = cached_source;
    const std::string next = fmt::format("{}.{}", cache_, getpid());
    cache_warning_.clear();
    try {
      for (const char* ending : {"", "-journal"}) std::filesystem::remove(next + ending);
      Gallery::open(next, Gallery::Access::create)
          ->add(contents.model.value_or(GalleryModel()), contents.faces);
      std::filesystem::rename(next, cache_);
    } catch (const std::exception& error) {
      cache_warning_ = fmt::format("The gallery's cache is out of date: {}", error.what());
      unlink(next.c_str());
    }
    last_save_ = Clock::now();
  }

  void publish(std::shared_ptr<const GalleryIndex> gallery_index) {
    // Keep the previous index for a while, so that a streaming thread seldom has to free it.
    retired_.reset();
    const std::scoped_lock held(lock_);
    retired_ = std::exchange(view_.gallery_index, std::move(gallery_index));
    if (gallery_) last_check_ = Clock::now(), ++checks_;
    checked_.notify_all();
  }

  void set_warning(std::string warning) {
    if (retired_.use_count() == 1) retired_.reset();
    const std::scoped_lock held(lock_);
    view_.warning = std::move(warning);
    last_check_ = Clock::now();
    ++checks_;
    checked_.notify_all();
  }

  // Only the watcher thread changes these.
  const std::string location_;
  std::string cache_;
  Clock::time_point last_save_;
  const bool on_server_;
  std::unique_ptr<Gallery> gallery_;
  std::string revision_, cache_warning_;
  std::shared_ptr<const GalleryIndex> retired_;

  mutable std::mutex lock_;  // Guards the rest.
  std::condition_variable checked_;
  View view_{std::make_shared<GalleryIndex>(), ""};
  Clock::time_point last_check_ = Clock::now();
  uint64_t checks_ = 0;
};

std::shared_ptr<GalleryWatcher> GalleryWatcher::of(const std::string& location,
                                                   const std::string& cache) {
  static std::mutex lock;
  static std::map<std::pair<std::string, std::string>, std::weak_ptr<GalleryWatcher>> watchers;
  const std::scoped_lock held(lock);
  std::erase_if(watchers, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<GalleryWatcher>& slot = watchers[{location, cache}];
  std::shared_ptr<GalleryWatcher> watcher = slot.lock();
  if (!watcher) slot = watcher = std::make_shared<GalleryWatcher>(location, cache);
  return watcher;
}

GalleryWatcher::GalleryWatcher(const std::string& location, const std::string& cache)
    : state_(std::make_shared<State>(location, cache)) {
  thread_.emplace("npu-gallery", [state = state_](const BackgroundThread::Pause& pause) {
    while (pause(state->check() ? 200ms : 1s)) {
    }
  });
}

void GalleryWatcher::wait_for_first_check() const { state_->wait_for_first_check(); }

GalleryWatcher::View GalleryWatcher::view() const { return state_->view(); }

}  // namespace npu
