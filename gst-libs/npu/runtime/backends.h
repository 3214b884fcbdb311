// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <vector>

#include "npu/runtime/runtime.h"

namespace npu {

/// The names of the back ends whose modules were found, with the preferred first.
std::vector<std::string> installed_backends();

/// Throws if there is no back end of that name.
const Module& backend_module(const std::string& name);

/// Loads the module on first use, and never unloads it. Throws with the reason if loading fails.
Runtime& open_backend(const std::string& name);

/// Loads a model, together with its tail if it has one. Inputs that only take the picture's size
/// are hidden and filled.
std::unique_ptr<Network> load_network(Runtime& runtime, const LoadOptions& options);

/// Resolves `input` against a loaded model, and returns the shapes for its requests. Clears
/// `input.reshape` if the model has a fixed size.
std::vector<Shape> resolve_input(InputSpec& input, const Network& network, int batch);

}  // namespace npu
