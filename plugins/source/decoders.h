// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <gst/gst.h>

#include <functional>
#include <set>
#include <string>

namespace npu {

bool is_hardware_decoder(GstElementFactory* factory);

struct DecoderChoice {
  const std::set<std::string>* failed;             ///< The names of decoders to leave out.
  std::function<std::string(size_t)> first_bytes;  ///< Of the file or the stream.
};

/// Makes a decodebin try hardware decoders before the others, and leave sound undecoded. `choice`
/// must outlive it.
void choose_decoders(GstElement* decodebin, const DecoderChoice& choice);

}  // namespace npu
