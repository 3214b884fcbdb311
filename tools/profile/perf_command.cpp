// SPDX-License-Identifier: LGPL-2.1-or-later
#include <algorithm>
#include <cstring>
#include <mutex>
#include <random>

#include "cli/command.h"
#include "cli/files.h"
#include "cli/report.h"
#include "cli/temp_folder.h"
#include "html/html.h"
#include "models/model_argument.h"
#include "npu/base/file.h"
#include "npu/base/thread_pool.h"
#include "npu/preprocess/resizer.h"
#include "npu/profile/statistics.h"
#include "profile/summary.h"

namespace npu {
namespace {

using namespace std::chrono_literals;

struct PerfOptions {
  std::string model, backend, device, csv, html;
  int threads = 1, cpu_threads = 1, frames = 200, seconds = 0;
};

/// Networks run faster on zeros than on a picture.
void fill_with_noise(std::span<const Tensor> inputs) {
  std::mt19937 random(1);
  for (const Tensor& input : inputs) {
    const size_t size = element_bytes(input.info.type);
    for (size_t at = 0;
         size < 8 && input.info.type != DataType::int32 && at + size <= input.info.bytes();
         at += size) {
      const auto level = static_cast<float>(random() % 128);
      const uint32_t element = encode_element(size == 1 ? level : level / 128, input.info, 0);
      std::memcpy(input.data + at, &element, size);
    }
  }
}

struct LoadedModel {
  std::unique_ptr<Network> network;
  std::vector<std::unique_ptr<Request>> requests;
  int batch;

  LoadedModel(ModelArgument model_arg, int count) {
    model_arg.files.requests = count;
    std::vector<Shape> shapes;
    network = model_arg.load(shapes);
    batch = static_cast<int>(shapes.at(0).at(0));
    for (int i = 0; i < count; ++i) {
      Request& request = *requests.emplace_back(network->create_request(shapes));
      fill_with_noise(request.inputs());
      run(request);
    }
  }

  Clock::duration run(Request& request) const {
    const Clock::time_point start = Clock::now();
    request.start(batch);
    request.finish();
    return Clock::now() - start;
  }
};

/// Returns the latencies and the frames per second.
std::pair<DurationStats, double> measure_speed(const PerfOptions& options,
                                               const ModelArgument& model_arg, Report& report) {
  const LoadedModel loaded(model_arg, options.threads);
  std::mutex lock;  // Guards the next three variables, and the report.
  Histogram latencies;
  int64_t begun = 0;
  std::string fault;
  const Clock::time_point start = Clock::now();
  ThreadPool(options.threads).run([&](int member) {
    std::unique_lock held(lock);
    while (fault.empty() && (options.seconds > 0 ? Clock::now() - start < options.seconds * 1s
                                                 : begun < options.frames)) {
      report.progress("frames", ++begun, options.seconds > 0 ? 0 : options.frames);
      held.unlock();
      try {
        const Clock::duration time = loaded.run(*loaded.requests[member]);
        held.lock();
        latencies.add(time);
      } catch (const std::exception& error) {
        if (!held) held.lock();
        fault = error.what();
      }
    }
  });
  if (!fault.empty()) throw Error("{}", fault);
  return {latencies.stats(),
          static_cast<double>(begun * loaded.batch) * 1000 / milliseconds(Clock::now() - start)};
}

/// Times the operators in a separate run, because timing slows the model. The slowest comes first.
std::vector<OperatorTime> time_operators(ModelArgument model_arg) {
  const TempFolder scratch;
  model_arg.files.timing_folder = scratch.path();
  const LoadedModel loaded(model_arg, 1);
  for (int i = 0; i < 4; ++i) loaded.run(*loaded.requests[0]);
  std::vector<OperatorTime> times = loaded.requests[0]->operator_times();
  std::ranges::stable_sort(times, std::greater(), &OperatorTime::ms);
  return times;
}

std::string csv_of(const Rows& rows) {
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    for (const std::string& cell : row) {
      // Prefix a name that starts like a formula, or a spreadsheet would run it.
      text += cell.find_first_of("=+-@") == 0 ? "\"'" : "\"";
      for (const char letter : cell) text.append(letter == '"' ? 2 : 1, letter);
      text += &cell == &row.back() ? "\"\n" : "\",";
    }
  }
  return text;
}

std::string chart_of(const std::vector<OperatorTime>& times) {
  Svg svg;
  double y = 0;
  for (const OperatorTime& time : std::span(times).first(std::min<size_t>(times.size(), 20))) {
    const double width = 560 * time.ms / std::max(times[0].ms, 1e-9);
    svg.text(350, y + 11, shortened(time.name, 50), Svg::Anchor::end);
    svg.rect(358, y, width, 13, "#e8590c", time.type);
    svg.text(364 + width, y + 11, ms(time.ms) + " ms");
    y += 19;
  }
  return svg.html(1000, y);
}

int perf(const PerfOptions& options, Report& report) {
  if (options.threads < 1 || options.threads > 64 || options.cpu_threads < 1 ||
      options.frames < 1) {
    throw Error("--threads must be from 1 to 64, and --cpu-threads and --frames at least 1");
  }
  ModelArgument model_arg(options.model, options.backend, options.device);
  check_outputs({options.csv, options.html}, model_arg.paths());
  model_arg.files.threads = options.cpu_threads;
  const auto [latency, fps] = measure_speed(options, model_arg, report);
  const std::vector<OperatorTime> times = time_operators(model_arg);

  report.json() = {{"backend", model_arg.backend},
                   {"threads", options.threads},
                   {"fps", fps},
                   {"mean_ms", latency.mean_ms()}};
  DurationStats(latency).fields([&](const char* key, auto value) { report.json()[key] = value; });
  Rows operators{{"Operator", "type", "ms"}}, figures{{"name", "type", "value"}};
  for (const auto& [key, value] : report.json().items())
    figures.push_back({key, "model", value.is_string() ? value.get<std::string>() : value.dump()});
  report.json()["operators"] = Json::array();
  for (const OperatorTime& time : times) {
    figures.push_back(operators.emplace_back(std::vector{time.name, time.type, ms(time.ms)}));
    report.json()["operators"].push_back(
        {{"name", time.name}, {"type", time.type}, {"ms", time.ms}});
  }
  const std::string summary = fmt::format(
      "{} on {}, {} runs from {} thread{}: {:.1f} fps. Latency: mean {}, p50 {}, p95 {}, p99 {}, "
      "max {} ms.",
      options.model, model_arg.backend, latency.count, options.threads,
      options.threads > 1 ? "s" : "", fps, ms(latency.mean_ms()), ms(latency.p50_ms),
      ms(latency.p95_ms), ms(latency.p99_ms), ms(latency.max_ms));
  if (!times.empty())
    report.line(aligned({operators.begin(),
                         operators.begin() + std::min<ptrdiff_t>(11, std::ssize(operators))},
                        Figures::right) +
                '\n');
  report.line(summary);
  if (!options.csv.empty()) write_file(options.csv, csv_of(figures));
  if (options.html.empty()) return 0;
  write_file(options.html,
             html_page("A model's speed", summary,
                       times.empty() ? ""
                                     : html_section("Operators", "The slowest first.",
                                                    chart_of(times) + html_table(operators))));
  return 0;
}

}  // namespace

void add_perf(Command top) {
  const auto options = std::make_shared<PerfOptions>();
  top.subcommand("perf", "Measure a model's latency and frame rate, alone")
      .option("MODEL", options->model, "As for npuinfer, or an ONNX file with no card")
      .option("--backend", options->backend, "Its runtime")
      .option("--device", options->device, "That runtime's device or core")
      .option("--threads", options->threads, "Runs in flight at once")
      .option("--cpu-threads", options->cpu_threads, "Threads for each run, on a CPU")
      .option("--frames", options->frames, "How many runs")
      .option("--seconds", options->seconds, "Run for this long instead")
      .option("--csv", options->csv, "Write the figures and the operators' times")
      .option("--html", options->html, "Write them as a page")
      .action([options](Report& report) { return perf(*options, report); });
}

}  // namespace npu
