// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <functional>

#include "npu/results/attribute.h"
#include "npu/tensor/reader.h"

namespace npu {

/// Makes a mask from one plane of probabilities or logits, which covers `box`.
Mask mask_of(const TensorReader& planes, int plane, const Box& box, bool logits);

/// The prototypes' weighted sum, over the box alone. `weight(i)` is the object's weight for
/// prototype i.
Mask mask_from_prototypes(const TensorReader& prototypes, const std::function<float(int)>& weight,
                          const Box& box, Size input);

}  // namespace npu
