// SPDX-License-Identifier: LGPL-2.1-or-later
// Usage: ncnn-alone DETECTOR EMBEDDER [no-pools], the first two each a path without .param. Runs
// the face models with nothing of gst-npu in the process, so that its peak memory is the runtime's
// own.
#include <ncnn/net.h>

#include <string>

int main(int count, char** arguments) {
  if (count < 3) return 1;
  ncnn::Net nets[2];
  for (const int i : {0, 1}) {
    const std::string stem = arguments[i + 1];
    nets[i].opt.num_threads = 1;
    if (count > 3) nets[i].opt.use_local_pool_allocator = false;
    if (nets[i].load_param((stem + ".param").c_str()) != 0 ||
        nets[i].load_model((stem + ".bin").c_str()) != 0)
      return 1;
  }
  for (int run = 0; run < 20; ++run) {
    const ncnn::Net& net = nets[run % 2];
    const int side = run % 2 == 0 ? 640 : 112;
    ncnn::Mat input(side, side, 3), output;
    input.fill(100.F);
    ncnn::Extractor extractor = net.create_extractor();
    extractor.input("data", input);
    for (const char* name : net.output_names()) {
      if (extractor.extract(name, output) != 0) return 1;
    }
  }
  return 0;
}
