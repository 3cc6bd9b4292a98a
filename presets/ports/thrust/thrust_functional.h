// The base classes of function objects, and the identity, which Thrust 3 dropped.
#ifndef CUEXT_PORTS_THRUST_FUNCTIONAL_H
#define CUEXT_PORTS_THRUST_FUNCTIONAL_H

#include <thrust/functional.h>

THRUST_NAMESPACE_BEGIN

template <typename Argument, typename Result>
struct unary_function {
  using argument_type = Argument;
  using result_type = Result;
};

template <typename First, typename Second, typename Result>
struct binary_function {
  using first_argument_type = First;
  using second_argument_type = Second;
  using result_type = Result;
};

/// Converts its argument to T, which cuda::std::identity would not.
template <typename T = void>
struct identity : unary_function<T, T> {
  __host__ __device__ T operator()(const T& value) const { return value; }
};

template <>
struct identity<void> : ::cuda::std::identity {};

THRUST_NAMESPACE_END

#endif
