// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "propose/trials.h"

namespace npu {

struct SearchOutcome {
  TriedCard best;  ///< It was tried on all the images, but may not have passed.
  /// Each input with its best candidate. Those that were tried on all the images come first.
  std::vector<TriedCard> tried;
  std::vector<std::string> tied_inputs;  ///< The other inputs that did about as well as the best.
  bool ran_out_of_time = false;
};

/// Tries every common input on a few images, and the best on all. The family's default stays unless
/// another card is clearly better. No new input is tried after `deadline`.
SearchOutcome search_for_card(Trials& trials, Clock::time_point deadline, Report& report);

/// How many images a search can try in `time`, if the model takes `run` for one.
int image_budget(Clock::duration time, Clock::duration run);

}  // namespace npu
