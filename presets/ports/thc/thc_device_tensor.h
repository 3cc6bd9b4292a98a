// THC's view of a tensor for kernels, which is indexed as t[a][b].
#ifndef CUEXT_PORTS_THC_DEVICE_TENSOR_H
#define CUEXT_PORTS_THC_DEVICE_TENSOR_H

#include <ATen/ATen.h>

#include <limits>

#include "thc_state.h"

using at::DefaultPtrTraits;
#ifdef __CUDACC__
using at::RestrictPtrTraits;
#endif

namespace cuext_ports {

/// What is left of a tensor after some indices: `Dims` dimensions, or an element.
template <typename T, int Dims, typename Index>
struct SubTensor {
  C10_HOST_DEVICE static SubTensor at(T* start, const Index* strides) { return {start, strides}; }
  C10_HOST_DEVICE decltype(auto) operator[](Index i) const {
    return SubTensor<T, Dims - 1, Index>::at(start + i * strides[0], strides + 1);
  }
  C10_HOST_DEVICE T* data() const { return start; }

  T* start;
  const Index* strides;
};

template <typename T, typename Index>
struct SubTensor<T, 0, Index> {
  C10_HOST_DEVICE static T& at(T* start, const Index*) { return *start; }
};

}  // namespace cuext_ports

template <typename T, int Dims, typename Index = int, template <typename> class Traits = DefaultPtrTraits>
class THCDeviceTensor {
 public:
  THCDeviceTensor() = default;
  /// Without `strides`, it is contiguous.
  C10_HOST_DEVICE THCDeviceTensor(T* data, const Index* sizes, const Index* strides = nullptr) : data_(data) {
    Index step = 1;
    for (int i = Dims - 1; i >= 0; --i) {
      sizes_[i] = sizes[i];
      strides_[i] = strides != nullptr ? strides[i] : step;
      step *= sizes[i];
    }
  }

  C10_HOST_DEVICE decltype(auto) operator[](Index i) const {
    return cuext_ports::SubTensor<T, Dims, Index>::at(data_, strides_)[i];
  }
  C10_HOST_DEVICE T* data() const { return data_; }
  C10_HOST_DEVICE Index getSize(int dim) const { return sizes_[dim]; }
  C10_HOST_DEVICE Index getStride(int dim) const { return strides_[dim]; }
  C10_HOST_DEVICE const Index* sizes() const { return sizes_; }
  C10_HOST_DEVICE const Index* strides() const { return strides_; }
  C10_HOST_DEVICE ptrdiff_t numElements() const {
    ptrdiff_t count = 1;
    for (int i = 0; i < Dims; ++i) count *= sizes_[i];
    return count;
  }

 private:
  T* data_ = nullptr;
  Index sizes_[Dims] = {};
  Index strides_[Dims] = {};
};

template <typename T, int Dims, typename Index = int, template <typename> class Traits = DefaultPtrTraits>
THCDeviceTensor<T, Dims, Index, Traits> toDeviceTensor(THCState*, c10::TensorImpl* tensor) {
  TORCH_CHECK(tensor->dim() == Dims, "the tensor has ", tensor->dim(), " dimensions, not ", Dims);
  TORCH_CHECK(tensor->numel() <= std::numeric_limits<Index>::max(), "the tensor is too large for its indices");
  Index sizes[Dims];
  Index strides[Dims];
  for (int i = 0; i < Dims; ++i) {
    sizes[i] = static_cast<Index>(tensor->size(i));
    strides[i] = static_cast<Index>(tensor->stride(i));
  }
  return {static_cast<T*>(const_cast<void*>(tensor->data())), sizes, strides};
}

#endif
