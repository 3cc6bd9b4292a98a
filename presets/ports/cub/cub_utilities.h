// Small helpers that CUB 3 dropped.
#ifndef CUEXT_PORTS_CUB_UTILITIES_H
#define CUEXT_PORTS_CUB_UTILITIES_H

#include <cub/config.cuh>

CUB_NAMESPACE_BEGIN

template <int Value>
struct Int2Type {
  enum { VALUE = Value };
};

CUB_NAMESPACE_END

#ifndef CUB_MAX
#define CUB_MAX(a, b) ((b) > (a) ? (b) : (a))
#endif
#ifndef CUB_MIN
#define CUB_MIN(a, b) ((b) < (a) ? (b) : (a))
#endif
#ifndef CUB_QUOTIENT_CEILING
#define CUB_QUOTIENT_CEILING(a, b) (((a) + (b)-1) / (b))
#endif
#ifndef CUB_ROUND_UP_NEAREST
#define CUB_ROUND_UP_NEAREST(a, b) (CUB_QUOTIENT_CEILING(a, b) * (b))
#endif

#endif
