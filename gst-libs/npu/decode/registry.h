// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <vector>

#include "npu/decode/decoder.h"

// The list of decoders. Each decoder's file adds itself when the library is loaded:
//
//     const bool my_decoder_added = register_decoder({.name = "mine", ...});

namespace npu {

/// Returns false if the name is taken. Decoders are never removed.
bool register_decoder(Decoder decoder);

/// In the order of their names.
std::vector<const Decoder*> all_decoders();

/// Null for a name that is not known.
const Decoder* find_decoder(const std::string& name);
/// Throws for a name that is not known.
const Decoder& require_decoder(const std::string& name);

/// The decoder whose family the outputs' shapes suggest most strongly, or null if none reads them.
const Decoder* best_decoder(std::span<const Tensor> outputs, Size input);

/// What a stage with this decoder gives. A decoder that is not known may give anything.
StageOutput stage_output(const DecoderSpec& spec);

/// The keys that a card's `decoder` section may have.
std::vector<std::string> all_decoder_keys();
/// The keys that the card gives and the decoder does not read.
std::vector<std::string> unread_keys(const DecoderSpec& spec, const Decoder& decoder);

}  // namespace npu
