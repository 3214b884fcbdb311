// SPDX-License-Identifier: LGPL-2.1-or-later
// Shows GLib's locks and queues to ThreadSanitizer. They are made of futexes, in code that is not
// instrumented, so it would report all that they guard as races. scripts/test-sanitized preloads
// this library.
#include <dlfcn.h>
#include <glib.h>
#include <sanitizer/tsan_interface.h>

/// The library's own function of that name.
#define REAL(name)                                                                      \
  [] {                                                                                  \
    static const auto real = reinterpret_cast<decltype(&(name))>(dlsym(glib(), #name)); \
    return real;                                                                        \
  }()

namespace {

void* glib() { return dlopen("libglib-2.0.so.0", RTLD_LAZY); }

gpointer popped_from(GAsyncQueue* queue, gpointer data) {
  if (data) __tsan_acquire(queue);
  return data;
}

/// A callback that another thread makes, and its last argument.
template <class Function>
struct Callback {
  Function function;
  gpointer data;
};

}  // namespace

void g_mutex_lock(GMutex* mutex) {
  REAL(g_mutex_lock)(mutex);
  __tsan_acquire(mutex);
}

gboolean g_mutex_trylock(GMutex* mutex) {
  const gboolean locked = REAL(g_mutex_trylock)(mutex);
  if (locked) __tsan_acquire(mutex);
  return locked;
}

void g_mutex_unlock(GMutex* mutex) {
  __tsan_release(mutex);
  REAL(g_mutex_unlock)(mutex);
}

void g_cond_wait(GCond* cond, GMutex* mutex) {
  __tsan_release(mutex);
  REAL(g_cond_wait)(cond, mutex);
  __tsan_acquire(mutex);
}

gboolean g_cond_wait_until(GCond* cond, GMutex* mutex, gint64 end_time) {
  __tsan_release(mutex);
  const gboolean signalled = REAL(g_cond_wait_until)(cond, mutex, end_time);
  __tsan_acquire(mutex);
  return signalled;
}

void g_async_queue_push(GAsyncQueue* queue, gpointer data) {
  __tsan_release(queue);
  REAL(g_async_queue_push)(queue, data);
}

gpointer g_async_queue_try_pop(GAsyncQueue* queue) {
  return popped_from(queue, REAL(g_async_queue_try_pop)(queue));
}

gpointer g_async_queue_timeout_pop(GAsyncQueue* queue, guint64 timeout) {
  return popped_from(queue, REAL(g_async_queue_timeout_pop)(queue, timeout));
}

GThreadPool* g_thread_pool_new(GFunc function, gpointer data, gint most_threads,
                               gboolean is_exclusive, GError** error) {
  const GFunc work = [](gpointer job, gpointer wrapped) {
    __tsan_acquire(job);
    const auto* callback = static_cast<Callback<GFunc>*>(wrapped);
    callback->function(job, callback->data);
  };
  // A pool's threads may outlive it, so this is never freed.
  auto* callback = new Callback<GFunc>{function, data};
  return REAL(g_thread_pool_new)(work, callback, most_threads, is_exclusive, error);
}

gboolean g_thread_pool_push(GThreadPool* pool, gpointer job, GError** error) {
  __tsan_release(job);
  return REAL(g_thread_pool_push)(pool, job, error);
}

guint g_idle_add_full(gint priority, GSourceFunc function, gpointer data, GDestroyNotify destroy) {
  if (destroy) return REAL(g_idle_add_full)(priority, function, data, destroy);
  const GSourceFunc call = [](gpointer wrapped) {
    __tsan_acquire(wrapped);
    const auto* callback = static_cast<Callback<GSourceFunc>*>(wrapped);
    return callback->function(callback->data);
  };
  const GDestroyNotify forget = [](gpointer wrapped) {
    delete static_cast<Callback<GSourceFunc>*>(wrapped);
  };
  auto* callback = new Callback<GSourceFunc>{function, data};
  __tsan_release(callback);
  return REAL(g_idle_add_full)(priority, call, callback, forget);
}
