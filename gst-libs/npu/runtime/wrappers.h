// SPDX-License-Identifier: LGPL-2.1-or-later
#pragma once

#include "npu/runtime/runtime.h"

// Bases for a request and a network that change a part of what another one does.
namespace npu {

class RequestWrapper : public Request {
 public:
  explicit RequestWrapper(std::unique_ptr<Request> inner) : inner_(std::move(inner)) {}

  std::span<const Tensor> inputs() override { return inner_->inputs(); }
  bool bind(int item, const Image& picture) override { return inner_->bind(item, picture); }
  std::optional<Rect> bind_part(int item, const Image& picture, const Box& part) override {
    return inner_->bind_part(item, picture, part);
  }
  void set_priority(int priority) override { inner_->set_priority(priority); }
  void start(int count) override { inner_->start(count); }
  std::vector<Tensor> finish() override { return inner_->finish(); }
  std::vector<OperatorTime> operator_times() override { return inner_->operator_times(); }
  void cancel() override { inner_->cancel(); }

 private:
  std::unique_ptr<Request> inner_;
};

class NetworkWrapper : public Network {
 public:
  explicit NetworkWrapper(std::unique_ptr<Network> inner) : inner_(std::move(inner)) {}

  std::vector<TensorInfo> inputs() const override { return inner_->inputs(); }
  std::string metadata(const std::string& key) const override { return inner_->metadata(key); }
  void correct(InputSpec& input) const override { inner_->correct(input); }
  MemoryNeeds needs() const override { return inner_->needs(); }
  std::unique_ptr<Request> create_request(const std::vector<Shape>& shapes) override {
    return inner_->create_request(shapes);
  }

 private:
  std::unique_ptr<Network> inner_;
};

}  // namespace npu
