// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/results/results.h"
#include "propose/subjects.h"

namespace npu {

/// Saves a PNG file with each subject and its results, as npuoverlay draws them.
void write_contact_sheet(const std::string& path,
                         const std::vector<std::pair<Subject, Results>>& subjects);

}  // namespace npu
