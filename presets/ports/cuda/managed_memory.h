// The calls on managed memory that took a device's number.
#ifndef CUEXT_PORTS_MANAGED_MEMORY_H
#define CUEXT_PORTS_MANAGED_MEMORY_H

#include <cuda_runtime_api.h>

#ifdef __cplusplus

namespace cuext_ports {

inline cudaMemLocation location_of(int device) {
  cudaMemLocation location = {};
  location.type = device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
  location.id = device == cudaCpuDeviceId ? 0 : device;
  return location;
}

}  // namespace cuext_ports

inline cudaError_t cudaMemPrefetchAsync(const void* memory, size_t bytes, int device, cudaStream_t stream = nullptr) {
  return cudaMemPrefetchAsync(memory, bytes, cuext_ports::location_of(device), 0, stream);
}

inline cudaError_t cudaMemAdvise(const void* memory, size_t bytes, cudaMemoryAdvise advice, int device) {
  return cudaMemAdvise(memory, bytes, advice, cuext_ports::location_of(device));
}

#endif

#endif
