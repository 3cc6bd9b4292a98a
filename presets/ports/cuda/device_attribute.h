// The fields that cudaDeviceProp lost, which are still attributes of its device.
#ifndef CUEXT_PORTS_DEVICE_ATTRIBUTE_H
#define CUEXT_PORTS_DEVICE_ATTRIBUTE_H

#include <cuda_runtime_api.h>

#include <cstring>
#include <stdexcept>

namespace cuext_ports {

inline int device_attribute(const cudaDeviceProp& properties, cudaDeviceAttr attribute) {
  int count = 0;
  cudaGetDeviceCount(&count);
  for (int device = 0, value = 0; device < count; ++device) {
    cudaDeviceProp other;
    if (count > 1 && (cudaGetDeviceProperties(&other, device) != cudaSuccess ||
                      std::memcmp(&other.uuid, &properties.uuid, sizeof other.uuid) != 0)) {
      continue;
    }
    if (cudaDeviceGetAttribute(&value, attribute, device) == cudaSuccess) return value;
  }
  throw std::runtime_error("no visible GPU has these properties");
}

inline int device_attribute(const cudaDeviceProp* properties, cudaDeviceAttr attribute) {
  return device_attribute(*properties, attribute);
}

}  // namespace cuext_ports

#endif
