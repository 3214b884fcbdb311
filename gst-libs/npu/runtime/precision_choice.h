// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

#include "npu/model/card.h"

namespace npu {

/// Whether this processor has instructions that make the precision faster than float32.
bool processor_accelerates(Precision precision);

/// Whether GST_NPU_PRECISION lets Precision::automatic take the precision.
bool is_allowed(Precision precision);

/// Returns a card from card_to_run() with its precision set, and with the back end or the file that
/// this precision needs. The back end changes only if `backend_is_free`, and the card leaves it
/// open too. Precision::automatic takes the first of the card's precisions that is accelerated
/// here. Throws if any other cannot be had.
Card choose_precision(const std::string& model, Card card, Precision wanted, bool backend_is_free);

}  // namespace npu
