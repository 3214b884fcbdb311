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

/// Fills an empty folder with what the vendor's tool reads, and a card for what it makes. Returns
/// the command to run in it. The card's input must be settled.
std::string export_for(Vendor vendor, const Card& card, const LoadOptions& files,
                       const Samples& samples, const std::string& folder, Report& report);

}  // namespace npu
