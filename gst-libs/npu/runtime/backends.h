// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include <string>
#include <vector>

#include "npu/model/card.h"
#include "npu/runtime/runtime.h"

namespace npu {

/// The names of the back ends whose modules were found, with the preferred first.
std::vector<std::string> installed_backends();

/// Loads the module on first use, and never unloads it. Throws with the reason if loading fails.
Runtime& open_backend(const std::string& name);

/// The preferred back end that reads the file's format and loads. Throws if there is none.
std::string backend_for(const std::string& file);

/// Returns a model's card with its back end chosen. If neither `backend` nor the card names one,
/// the first loadable back end that reads the file's format is used. If there is no such back end,
/// or the file is missing, the first variant whose file and back end are available is used.
/// A `device` replaces the card's. The simulator device selects the simulator's back end.
Card card_to_run(const std::string& model, const std::string& backend,
                 const std::string& device = "");

/// Whether the card's file was compiled for a chip whose simulator gst-npu can drive.
bool can_be_simulated(const Card& card);

/// Finds a card's files, and checks its options against its back end. The threads and requests are
/// left to the caller.
LoadOptions load_options(const Card& card);

/// Loads a model, together with its tail if it has one.
std::unique_ptr<Network> load_network(Runtime& runtime, const LoadOptions& options);

/// Resolves `input` against a loaded model, and returns the shapes for its requests. Clears
/// `input.reshape` if the model has a fixed size.
std::vector<Shape> resolve_input(InputSpec& input, const Network& network, int batch);

}  // namespace npu
