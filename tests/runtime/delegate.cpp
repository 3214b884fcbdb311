// SPDX-License-Identifier: LGPL-2.1-or-later
// An external delegate for TensorFlow Lite that takes no nodes. When the library hands it a graph,
// it writes the number of nodes to the file that its option `log` names.
#include <tensorflow/lite/c/common.h>

#include <fstream>
#include <string>

namespace {

TfLiteStatus prepare(TfLiteContext* context, TfLiteDelegate* delegate) {
  TfLiteIntArray* plan = nullptr;
  if (context->GetExecutionPlan(context, &plan) != kTfLiteOk) return kTfLiteError;
  std::ofstream(*static_cast<std::string*>(delegate->data_), std::ios::app) << plan->size << '\n';
  return kTfLiteOk;
}

}  // namespace

extern "C" TfLiteDelegate* tflite_plugin_create_delegate(const char* const* keys,
                                                         const char* const* values, size_t count,
                                                         void (*report)(const char*)) {
  if (count != 1 || std::string(keys[0]) != "log") {
    report("it takes only the option log");
    return nullptr;
  }
  return new TfLiteDelegate{.data_ = new std::string(values[0]), .Prepare = prepare};
}

extern "C" void tflite_plugin_destroy_delegate(TfLiteDelegate* delegate) {
  delete static_cast<std::string*>(delegate->data_);
  delete delegate;
}
