// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "npu/base/file.h"
#include "npu/model/card.h"

namespace npu {

/// The files of pipelines/cards, compiled in.
std::span<const BuiltInFile> built_in_cards();

/// Returns the path of the card that has the model file's stem, if it exists and is not empty.
std::optional<std::string> card_beside(const std::string& model);
Error no_card_for(const std::string& model);

/// `model` is a built-in card's name, a card's path, or a model file with a card of the same stem
/// beside it. `backend` may be empty.
Card load_card(const std::string& model, const std::string& backend = "");

}  // namespace npu
