// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/model/card.h"

// Cards that the toolchain writes.
namespace npu {

/// `card` for another file beside the new card. With `nv12`, that file takes such frames. `space`
/// is the new card's embedding space, or is empty.
std::string card_for(const Card& card, const std::string& file,
                     const std::optional<Colorimetry>& nv12, const std::string& space);

/// A card's `backends` section, for a file that a vendor's compiler makes, under any of these
/// names.
std::string variant_section(const std::string& backend, const std::vector<std::string>& names);

/// Throws rather than replace one.
void write_new_card(const std::string& path, const std::string& text);

/// The `input` section of a card, with only the keys that are not the default.
std::string input_section(const InputSpec& input);

}  // namespace npu
