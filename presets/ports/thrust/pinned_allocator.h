// An allocator of page-locked host memory.
#ifndef CUEXT_PORTS_PINNED_ALLOCATOR_H
#define CUEXT_PORTS_PINNED_ALLOCATOR_H

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <new>

namespace cuext_ports {

template <typename T>
struct PinnedAllocator {
  using value_type = T;
  using pointer = T*;
  using const_pointer = const T*;
  using reference = T&;
  using const_reference = const T&;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  template <typename Other>
  struct rebind {
    using other = PinnedAllocator<Other>;
  };

  PinnedAllocator() = default;
  template <typename Other>
  PinnedAllocator(const PinnedAllocator<Other>&) {}

  T* allocate(size_type count) {
    void* memory = nullptr;
    if (count > max_size() || cudaMallocHost(&memory, count * sizeof(T)) != cudaSuccess) {
      cudaGetLastError();
      throw std::bad_alloc();
    }
    return static_cast<T*>(memory);
  }
  void deallocate(T* memory, size_type) { cudaFreeHost(memory); }
  size_type max_size() const { return static_cast<size_type>(-1) / sizeof(T); }

  bool operator==(const PinnedAllocator&) const { return true; }
  bool operator!=(const PinnedAllocator&) const { return false; }
};

}  // namespace cuext_ports

#endif
