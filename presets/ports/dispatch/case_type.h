// One case of a project's own switch over scalar types.
#ifndef CUEXT_PORTS_CASE_TYPE_H
#define CUEXT_PORTS_CASE_TYPE_H

#define AT_PRIVATE_CASE_TYPE(scalar_type, type, ...) \
  case scalar_type: {                                \
    using scalar_t = type;                           \
    return __VA_ARGS__();                            \
  }

#endif
