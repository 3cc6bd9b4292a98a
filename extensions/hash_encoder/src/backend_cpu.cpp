// The CPU back end. No two tasks write to the same place, so it needs no atomics and its sums have a fixed order.
#include <algorithm>
#include <cstdint>
#include <functional>

#include "backend.h"
#include "cell.h"
#include "cuext/parallel.h"
#include "level.h"
#include "variation.h"

namespace cuext::hash_encoder {
namespace {

constexpr int64_t kPointsPerBlock = 512;

// Does the work of one level for the points from `begin` up to `end`.
using Task = std::function<void(int level, int64_t begin, int64_t end)>;

// For work that writes only to its own points.
void split_by_points(int levels, const Batch& batch, int threads, const Task& task) {
  parallel_for((batch.count + kPointsPerBlock - 1) / kPointsPerBlock, threads, [&](int64_t block) {
    for (int level = 0; level < levels; ++level) {
      task(level, block * kPointsPerBlock, std::min((block + 1) * kPointsPerBlock, batch.count));
    }
  });
}

// For work that writes only to its level's rows.
void split_by_levels(int levels, const Batch& batch, int threads, const Task& task) {
  const bool worth_threads = batch.count > kPointsPerBlock;
  parallel_for(levels, worth_threads ? threads : 1,
               [&](int64_t level) { task(static_cast<int>(level), 0, batch.count); });
}

// The four operations on one level, a point at a time.
template <int D, typename Real>
class LevelWork {
 public:
  LevelWork(const Grid& grid, const Batch& batch, int index)
      : grid_(grid), batch_(batch), level_(grid, index), index_(index) {}

  void encode(int64_t i, Array table, Array features) {
    const bool counts = index_ < grid_.active_levels && visit(i);
    for (int channel = 0; channel < grid_.channels; ++channel) {
      Real sum = 0;
      for (int corner = 0; counts && corner < kCorners; ++corner) {
        sum += weights_[corner] * table.get<Real>(entries_[corner] + channel);
      }
      features.set(feature(i, channel), sum);
    }
  }

  void add_table_gradient(int64_t i, Array grad_features, Array grad_table) {
    if (!visit(i)) return;
    for (int channel = 0; channel < grid_.channels; ++channel) {
      const Real upstream = grad_features.get<Real>(feature(i, channel));
      for (int corner = 0; corner < kCorners; ++corner) {
        static_cast<Real*>(grad_table.data)[entries_[corner] + channel] += weights_[corner] * upstream;
      }
    }
  }

  // It reads the table again, which saves keeping a Jacobian from forward.
  void add_point_gradient(int64_t i, Array table, Array grad_features, Array grad_points) {
    if (!visit(i)) return;
    Real sums[D] = {};
    for (int corner = 0; corner < kCorners; ++corner) {
      Real grad_weight = 0;
      for (int channel = 0; channel < grid_.channels; ++channel) {
        grad_weight += table.get<Real>(entries_[corner] + channel) * grad_features.get<Real>(feature(i, channel));
      }
      for (int axis = 0; axis < D; ++axis) sums[axis] += grad_weight * cell_.weight(corner, axis);
    }
    for (int axis = 0; axis < D; ++axis) static_cast<Real*>(grad_points.data)[i * D + axis] += sums[axis];
  }

  void add_variation_gradient(int64_t i, Array table, double weight, Array grad_table) const {
    add_variation(grid_, level_, read_point<D, Real>(grid_, batch_, i), table, static_cast<Real>(weight),
                  [&](int64_t entry, Real value) { static_cast<Real*>(grad_table.data)[entry] += value; });
  }

 private:
  static constexpr int kCorners = 1 << D;

  // Finds the cell of point `i` and its corners, unless the point is outside.
  bool visit(int64_t i) {
    const Point<D, Real> point = read_point<D, Real>(grid_, batch_, i);
    if (point.inside == 0) return false;
    cell_ = level_.locate(point);
    cell_.direct(batch_, i);
    for (int corner = 0; corner < kCorners; ++corner) {
      entries_[corner] = level_.corner_entry(cell_.lower, corner);
      weights_[corner] = cell_.weight(corner);
    }
    return true;
  }

  int64_t feature(int64_t i, int channel) const { return (i * grid_.levels + index_) * grid_.channels + channel; }

  const Grid& grid_;
  const Batch& batch_;
  Level<D> level_;
  int index_;
  Cell<D, Real> cell_;
  int64_t entries_[kCorners] = {};
  Real weights_[kCorners] = {};
};

// Returns the task that calls body(work, i) for each of its points, with the LevelWork that suits the arrays.
template <typename Body>
Task for_each_point(const Grid& grid, const Batch& batch, const Body& body) {
  return [&](int level, int64_t begin, int64_t end) {
    const auto run = [&](auto work) {
      for (int64_t i = begin; i < end; ++i) body(work, i);
    };
    dispatch_dims(grid.dims, [&](auto dims) {
      if (batch.points.dtype == Dtype::kFloat64) {
        run(LevelWork<decltype(dims)::value, double>(grid, batch, level));
      } else {
        run(LevelWork<decltype(dims)::value, float>(grid, batch, level));
      }
    });
  };
}

}  // namespace

void CpuBackend::encode(const Grid& grid, const Batch& batch, Array table, Array features) const {
  const auto body = [&](auto& work, int64_t i) { work.encode(i, table, features); };
  split_by_points(grid.levels, batch, threads_, for_each_point(grid, batch, body));
}

void CpuBackend::table_gradient(const Grid& grid, const Batch& batch, Array grad_features, TableSums sums) const {
  const auto body = [&](auto& work, int64_t i) { work.add_table_gradient(i, grad_features, sums.values); };
  split_by_levels(grid.active_levels, batch, threads_, for_each_point(grid, batch, body));
}

void CpuBackend::point_gradient(const Grid& grid, const Batch& batch, Array table, Array grad_features,
                                Array grad_points) const {
  const auto body = [&](auto& work, int64_t i) { work.add_point_gradient(i, table, grad_features, grad_points); };
  split_by_points(grid.active_levels, batch, threads_, for_each_point(grid, batch, body));
}

void CpuBackend::variation_gradient(const Grid& grid, const Batch& batch, Array table, double weight,
                                    TableSums sums) const {
  const auto body = [&](auto& work, int64_t i) { work.add_variation_gradient(i, table, weight, sums.values); };
  split_by_levels(grid.active_levels, batch, threads_, for_each_point(grid, batch, body));
}

}  // namespace cuext::hash_encoder
