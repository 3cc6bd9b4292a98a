// Compositing's node in the autograd graph. Only binding.cpp includes this.
//
// On a training batch the kernels take less time than a Function in Python does. torch::autograd::Function would be as
// quick as this node, but takes more than twice as long to compile.
#pragma once

#include "cuext/torch_binding.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/saved_variable.h>

#include <array>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>

namespace cuext::ray_marching {

class CompositeNode : public torch::autograd::Node {
 public:
  // The places in the schema of `composite`, with which those of its backward operators begin.
  enum Argument { kSigmas, kRgbs, kTs, kThreshold, kBinarize, kFlavor, kRays, kArguments };

  explicit CompositeNode(c10::ArrayRef<c10::IValue> arguments)
      : Node(torch::autograd::collect_next_edges(arguments[kSigmas].toTensor(), arguments[kRgbs].toTensor())) {
    for (int index = 0; index < kArguments; ++index) {
      if (arguments[index].isTensor()) {
        tensors_[index] = torch::autograd::SavedVariable(arguments[index].toTensor(), /*is_output=*/false);
      } else {
        options_[index] = arguments[index];
      }
    }
  }

  std::string name() const override { return "CompositeBackward"; }

  void release_variables() override {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (auto& tensor : tensors_) tensor.reset_data();
  }

 private:
  static c10::OperatorHandle find(const char* name) { return c10::Dispatcher::singleton().findSchemaOrThrow(name, ""); }

  // Autograd converts the results to the inputs' dtypes.
  torch::autograd::variable_list apply(torch::autograd::variable_list&& upstream) override {
    static const auto kernel = find("cuext_ray_marching::composite_backward");
    static const auto differentiable = find("cuext_ray_marching::composite_backward_in_torch");
    torch::jit::Stack stack = saved_arguments();
    for (auto& gradient : upstream) stack.push_back(gradient.defined() ? c10::IValue(gradient) : c10::IValue());
    const bool needs_rgbs = task_should_compute_output(kRgbs);
    stack.emplace_back(needs_rgbs);
    (c10::GradMode::is_enabled() ? differentiable : kernel).callBoxed(stack);
    return {stack[kSigmas].toTensor(), needs_rgbs ? stack[kRgbs].toTensor() : at::Tensor()};
  }

  torch::jit::Stack saved_arguments() {
    const std::lock_guard<std::mutex> lock(mutex_);
    torch::jit::Stack stack(options_.begin(), options_.end());
    for (int index = 0; index < kArguments; ++index) {
      if (stack[index].isNone()) stack[index] = tensors_[index].unpack();
    }
    return stack;
  }

  // Each argument is in one of the two.
  std::array<torch::autograd::SavedVariable, kArguments> tensors_;
  std::array<c10::IValue, kArguments> options_;
};

// A shared_ptr, or in later torches an intrusive_ptr.
using NodePointer = decltype(torch::autograd::Edge::function);

template <typename T>
NodePointer make_node(c10::ArrayRef<c10::IValue> arguments) {
  if constexpr (std::is_base_of_v<c10::intrusive_ptr_target, T>) {
    return c10::make_intrusive<T>(arguments);
  } else {
    // deleteNode frees a long chain of nodes without recursing.
    return std::shared_ptr<T>(new T(arguments), [](T* node) { deleteNode(node); });
  }
}

// The autograd kernel of `composite`.
inline void composite_with_autograd(const c10::OperatorHandle& op, c10::DispatchKeySet keys, torch::jit::Stack* stack) {
  const auto arguments = torch::jit::last(*stack, CompositeNode::kArguments);
  bool wanted = false;
  for (const auto index : {CompositeNode::kSigmas, CompositeNode::kRgbs}) {
    const at::Tensor& input = arguments[index].toTensor();
    if (!input.defined()) continue;
    TORCH_CHECK_NOT_IMPLEMENTED(!input._fw_grad(0).defined(), "compositing has no forward-mode derivative");
    wanted |= input.requires_grad() && c10::GradMode::is_enabled();
  }
  const NodePointer node = wanted ? make_node<CompositeNode>(arguments) : NodePointer();
  {
    const at::AutoDispatchBelowADInplaceOrView guard;
    op.redispatchBoxed(keys & c10::after_ADInplaceOrView_keyset, stack);
  }
  if (!wanted) return;
  for (const c10::IValue& result : torch::jit::last(*stack, op.schema().returns().size())) {
    at::Tensor output = result.toTensor();
    torch::autograd::create_gradient_edge(output, node);
  }
}

}  // namespace cuext::ray_marching
