// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "cli/report.h"
#include "propose/search.h"

namespace npu {

/// Reports what was tried and how sure the choice is. Returns one sentence about the chosen card.
/// Throws, with advice, if no card has passed.
std::string report_search(const SearchOutcome& outcome, std::span<const Candidate> candidates,
                          Report& report);

}  // namespace npu
