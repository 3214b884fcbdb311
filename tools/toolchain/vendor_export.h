// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/runtime/runtime.h"
#include "toolchain/samples.h"

namespace npu {

enum class Vendor { horizon_x3, horizon_x5, hisilicon, sigmastar, ncnn };
inline constexpr EnumNames<Vendor, 5> vendor_names{
    {"horizon-x3", "horizon-x5", "hisilicon", "sigmastar", "ncnn"}};

/// Throws if that vendor's tool cannot take such a model.
void check_exportable(Vendor vendor, const Card& card);

/// Fills an empty folder with the input for the vendor's tool, and a card for its output. Returns
/// the command to run in that folder. The card's input must have been through resolve_input().
std::string export_for(Vendor vendor, const Card& card, const LoadOptions& files,
                       const Samples& samples, const std::string& folder, Report& report);

}  // namespace npu
