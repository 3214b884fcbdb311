// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "profile/traced_element.h"

namespace npu {

/// Follows one thread's calls from pad to pad, and shares its time out among the elements.
///
/// An element that is called and pushes on within the call owns the call's time, less its pushes.
/// For one that pushes from a thread of its own, the clock cannot tell work from waiting, so its
/// own time is processor time, and the rest of a frame's stay is queueing. npuinfer says which was
/// which.
class ThreadTracer {
 public:
  explicit ThreadTracer(Recorder& recorder);

  /// A buffer is about to leave by this pad.
  void begin_push(GstPad* pad, GstBuffer* buffer);
  /// This pad is about to ask its peer for a buffer.
  void begin_pull(GstPad* pad);
  /// An event, whose time is no frame's.
  void begin_other();
  /// Ends the innermost of those.
  void end();

  /// A query that a probe answers has no end, so queries stay off the stack of calls.
  void begin_query(GstPad* pad);
  void end_query(GstPad* pad);

 private:
  /// On both clocks.
  struct Times {
    Clock::duration wall{}, cpu{};
  };

  struct Call {
    Times begun, nested;
    TracedElement::Pointer callee;
    TracedElement::Pointer origin;  ///< The element whose thread this is, in the outermost call.
    Arrival input;                  ///< Passes through a bin's pads too, which have no callee.
    Clock::duration clock_wait{};
    std::shared_ptr<const Model> decodes;
  };

  Times now();
  std::shared_ptr<FrameTrace> leave(const TracedElement::Pointer& from, GstPad* pad,
                                    GstBuffer* buffer, Call& call);
  std::shared_ptr<FrameTrace> leave_own_thread(TracedElement& node, GstPad* pad, GstBuffer* buffer,
                                               Times time);
  void exclude_time(Times span, size_t depth);
  void account(const Call& call, Times span);
  Step step_of(const TracedElement& node, Clock::duration start) const;
  std::shared_ptr<FrameTrace> begin_trace(GstBuffer* buffer, Clock::duration captured);

  Recorder& recorder_;
  const int thread_;
  Times last_reading_;
  std::vector<Call> calls_;
  struct {
    const GstPad* pad = nullptr;
    const GstObject* asker = nullptr;
    Times begun;
  } query_;  ///< The outermost one since the last push.
  // Since the last outermost push.
  const TracedElement* last_origin_ = nullptr;
  Times idle_since_, excluded_;  ///< The second was spent in pulls, events and queries.
};

}  // namespace npu
