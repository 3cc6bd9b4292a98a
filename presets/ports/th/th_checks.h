// TH's checks, whose messages are formats for printf.
#ifndef CUEXT_PORTS_TH_CHECKS_H
#define CUEXT_PORTS_TH_CHECKS_H

#include <c10/util/Exception.h>

#include <cstdarg>
#include <cstdio>
#include <string>

namespace cuext_ports {

inline std::string formatted(const char* format, ...) {
  char text[2048];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  return text;
}

}  // namespace cuext_ports

#ifndef THError
#define THError(...)                                           \
  do {                                                         \
    TORCH_CHECK(false, ::cuext_ports::formatted(__VA_ARGS__)); \
  } while (false)
#endif
#ifndef THArgCheck
#define THArgCheck(condition, number, ...)                                                              \
  do {                                                                                                  \
    TORCH_CHECK((condition), "invalid argument ", number, ": ", ::cuext_ports::formatted(__VA_ARGS__)); \
  } while (false)
#endif
#ifndef THAssertMsg
#define THAssertMsg(condition, ...)                                                                         \
  do {                                                                                                      \
    TORCH_CHECK((condition), "assertion ", #condition, " failed. ", ::cuext_ports::formatted(__VA_ARGS__)); \
  } while (false)
#endif
#ifndef THAssert
#define THAssert(condition) THAssertMsg(condition, "")
#endif
#ifndef THMin
#define THMin(a, b) ((a) < (b) ? (a) : (b))
#endif
#ifndef THMax
#define THMax(a, b) ((a) > (b) ? (a) : (b))
#endif

#endif
