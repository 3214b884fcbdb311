// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>

namespace npu {

/// The text of a card that says what hb_mapper's YAML, the NNIE mapper's .cfg or SigmaStar's
/// input_config.ini does. `model` stands in for a file that the configuration does not name.
std::string import_configuration(const std::string& path, const std::string& model);

}  // namespace npu
