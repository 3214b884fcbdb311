// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <array>

// exp(x) is 2 to the power of x / ln 2. The whole part of that power goes straight into a float's
// exponent, and a polynomial gives 2 to the power of the rest, which is from -0.5 to 0.5.

namespace npu::exponential {

constexpr float lowest_power = -126, highest_power = 128;
/// Adding this rounds a float to a whole number, and leaves that number in the low bits.
constexpr float rounder = 0x1.8p23F;
/// The polynomial's coefficients, from the highest degree down.
constexpr std::array coefficients{0.00015353F, 0.00133989F, 0.00961844F, 0.05550332F,
                                  0.24022648F, 0.69314720F, 1.F};

}  // namespace npu::exponential
