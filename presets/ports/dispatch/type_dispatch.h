// Lets torch's dispatch macros take tensor.type().
#ifndef CUEXT_PORTS_TYPE_DISPATCH_H
#define CUEXT_PORTS_TYPE_DISPATCH_H

#include <ATen/core/DeprecatedTypeProperties.h>

namespace detail {

inline at::ScalarType scalar_type(const at::DeprecatedTypeProperties& type) { return type.scalarType(); }

}  // namespace detail

#endif
