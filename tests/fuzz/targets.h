// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string_view>

namespace npu {

/// Gives the bytes to the parser or decoders of that name, which is a folder of seeds/. A fault may
/// only be an exception.
void fuzz(std::string_view target, std::string_view bytes);

void fuzz_decoders(std::string_view bytes);

}  // namespace npu
