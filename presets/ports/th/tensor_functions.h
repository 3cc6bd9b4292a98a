// The functions that TH and THC had for each type of tensor. A tensor was a c10::TensorImpl with counted references.
#ifndef CUEXT_PORTS_TENSOR_FUNCTIONS_H
#define CUEXT_PORTS_TENSOR_FUNCTIONS_H

#include <ATen/ATen.h>

namespace cuext_ports {

inline at::Tensor borrowed(const c10::TensorImpl* tensor) {
  using Pointer = c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;
  return at::Tensor(Pointer::reclaim_copy(const_cast<c10::TensorImpl*>(tensor)));
}

inline c10::TensorImpl* released(at::Tensor tensor) { return tensor.unsafeReleaseTensorImpl(); }

/// TH knew nothing of autograd, so this view of the same memory has no history.
inline at::Tensor values(const c10::TensorImpl* tensor) { return borrowed(tensor).variable_data(); }

inline void resize(c10::TensorImpl* tensor, at::IntArrayRef sizes) {
  if (tensor->sizes() != sizes) borrowed(tensor).resize_(sizes);
}

}  // namespace cuext_ports

// STATE is a macro that turns a function's own parameters into all of them.
#define CUEXT_TENSOR_FUNCTIONS(Name, T, kind, STATE)                                                                   \
  using Name = c10::TensorImpl;                                                                                        \
  inline T* Name##_data(STATE(const Name* t)) { return cuext_ports::borrowed(t).data_ptr<T>(); }                       \
  inline int Name##_nDimension(STATE(const Name* t)) { return static_cast<int>(t->dim()); }                            \
  inline int64_t Name##_nElement(STATE(const Name* t)) { return t->numel(); }                                          \
  inline int64_t Name##_size(STATE(const Name* t, int dim)) { return t->size(dim); }                                   \
  inline int64_t Name##_stride(STATE(const Name* t, int dim)) { return t->stride(dim); }                               \
  inline int Name##_isContiguous(STATE(const Name* t)) { return t->is_contiguous(); }                                  \
  inline void Name##_retain(STATE(Name* t)) { c10::raw::intrusive_ptr::incref(t); }                                    \
  inline void Name##_free(STATE(Name* t)) {                                                                            \
    if (t != nullptr) c10::raw::intrusive_ptr::decref(t);                                                              \
  }                                                                                                                    \
  inline Name* Name##_newWithSizes(at::IntArrayRef sizes) {                                                            \
    return cuext_ports::released(at::empty(sizes, at::dtype<T>().device(kind)));                                       \
  }                                                                                                                    \
  inline Name* Name##_newWithSize1d(STATE(int64_t a)) { return Name##_newWithSizes({a}); }                             \
  inline Name* Name##_newWithSize2d(STATE(int64_t a, int64_t b)) { return Name##_newWithSizes({a, b}); }               \
  inline Name* Name##_newWithSize3d(STATE(int64_t a, int64_t b, int64_t c)) { return Name##_newWithSizes({a, b, c}); } \
  inline Name* Name##_newWithSize4d(STATE(int64_t a, int64_t b, int64_t c, int64_t d)) {                               \
    return Name##_newWithSizes({a, b, c, d});                                                                          \
  }                                                                                                                    \
  inline Name* Name##_new(STATE(int64_t size = 0)) { return Name##_newWithSizes({size}); }                             \
  inline Name* Name##_newClone(STATE(Name* t)) {                                                                       \
    return cuext_ports::released(cuext_ports::values(t).clone(at::MemoryFormat::Contiguous));                          \
  }                                                                                                                    \
  inline Name* Name##_newContiguous(STATE(Name* t)) {                                                                  \
    return cuext_ports::released(t->is_contiguous() ? cuext_ports::borrowed(t) : cuext_ports::values(t).contiguous()); \
  }                                                                                                                    \
  inline Name* Name##_newSelect(STATE(Name* t, int dim, int64_t index)) {                                              \
    return cuext_ports::released(cuext_ports::values(t).select(dim, index));                                           \
  }                                                                                                                    \
  inline Name* Name##_newNarrow(STATE(Name* t, int dim, int64_t first, int64_t size)) {                                \
    return cuext_ports::released(cuext_ports::values(t).narrow(dim, first, size));                                     \
  }                                                                                                                    \
  inline void Name##_resizeAs(STATE(Name* t, Name* other)) { cuext_ports::resize(t, other->sizes()); }                 \
  inline void Name##_resize1d(STATE(Name* t, int64_t a)) { cuext_ports::resize(t, {a}); }                              \
  inline void Name##_resize2d(STATE(Name* t, int64_t a, int64_t b)) { cuext_ports::resize(t, {a, b}); }                \
  inline void Name##_resize3d(STATE(Name* t, int64_t a, int64_t b, int64_t c)) { cuext_ports::resize(t, {a, b, c}); }  \
  inline void Name##_resize4d(STATE(Name* t, int64_t a, int64_t b, int64_t c, int64_t d)) {                            \
    cuext_ports::resize(t, {a, b, c, d});                                                                              \
  }                                                                                                                    \
  inline void Name##_zero(STATE(Name* t)) { cuext_ports::values(t).zero_(); }                                          \
  inline void Name##_fill(STATE(Name* t, T value)) { cuext_ports::values(t).fill_(value); }                            \
  inline void Name##_copy(STATE(Name* t, Name* source)) {                                                              \
    cuext_ports::values(t).copy_(cuext_ports::values(source).reshape(t->sizes()));                                     \
  }

#endif
