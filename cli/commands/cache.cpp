#include "cli/commands/commands.hpp"

namespace cuext {

void cache_show(Options& options, Report& report) { report.cache = measure_cache(cache_limit(options)); }

void cache_trim(Options& options, Report& report) { report.cache = trim_cache(cache_limit(options), false); }

void cache_clear(Options& options, Report& report) {
  const std::uintmax_t limit = cache_limit(options);
  report.cache = trim_cache(0, false);
  report.cache->limit = limit;
}

}  // namespace cuext
