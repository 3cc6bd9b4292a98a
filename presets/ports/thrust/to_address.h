// libstdc++'s shared_ptr calls __to_address without a namespace. For a type that is made from Thrust's pairs or
// tuples, that also finds the function of libcu++. So <memory> is read with a name that only libstdc++ has.
#ifndef CUEXT_PORTS_TO_ADDRESS_H
#define CUEXT_PORTS_TO_ADDRESS_H

// clang-format off
#include <type_traits>
#include <bits/ptr_traits.h>
// clang-format on

namespace std {

template <typename Pointer>
constexpr auto __cuext_to_address(const Pointer& pointer) noexcept {
  return std::__to_address(pointer);
}

}  // namespace std

#define __to_address __cuext_to_address
#include <memory>
#undef __to_address

#endif
