// Uses the ports of ATen, dispatch, linalg and TH.
#include <ATen/Half.h>
#include <TH/TH.h>
#include <c10/util/variant.h>
#include <torch/extension.h>
#include <torch/linalg.h>

#define OWN_DISPATCH(TYPE, NAME, ...)                                         \
  [&] {                                                                       \
    switch (::detail::scalar_type(TYPE)) {                                    \
      AT_PRIVATE_CASE_TYPE(at::ScalarType::Float, float, __VA_ARGS__)         \
      AT_PRIVATE_CASE_TYPE(NAME, at::ScalarType::Double, double, __VA_ARGS__) \
      default:                                                                \
        return size_t{0};                                                     \
    }                                                                         \
  }()

std::vector<size_t> sizes(at::Tensor x) {
  const auto& type = x.type();
  return {OWN_DISPATCH(x.type(), "own", [] { return sizeof(scalar_t); }),
          AT_DISPATCH_ALL_TYPES_AND_HALF(type, "variable", [] { return sizeof(scalar_t); }),
          AT_DISPATCH_ALL_TYPES_AND_HALF(x.type(), "direct", [] { return sizeof(scalar_t); })};
}

void check(int which) {
  AT_CHECK(which != 1, "one");
  if (which == 2) AT_INDEX_ERROR("two");
  THArgCheck(which != 3, 7, "not %d", which);
  if (which == 4) THError("%s", "four");
  THAssert(which != 5);
  if (which == 6) AT_WARN("six");
  CHECK_LT(which, 100) << "too many";
  DCHECK_GE(which, 0);
}

std::vector<at::Tensor> factories(at::Tensor x) {
  return {at::zeros(x.type(), {2, 3}),
          at::ones(at::CPU(at::kInt), {2}),
          x.type().tensor({4}).fill_(2),
          x.type().tensor(),
          x.type().ones({3}),
          x.type().toScalarType(at::kLong).tensor({2}).fill_(x.sum().toCLong()),
          at::CPU(at::kByte).tensor({1}).zero_()};
}

std::vector<at::Tensor> linalg(at::Tensor a, at::Tensor b) {
  return {torch::linalg::linalg_norm(a, std::optional<c10::Scalar>(), {}, false, {}), torch::linalg::inv(a),
          torch::linalg::solve(a, b, true), std::get<1>(torch::linalg::svd(a, false, {})), torch::linalg::det(a)};
}

/// a is [3, 4], b is [4, 5] and v is [4].
std::vector<at::Tensor> blas(at::Tensor a, at::Tensor b, at::Tensor v) {
  at::Tensor plain = at::ones({3, 5}), turned = at::full({5, 3}, NAN), product = at::ones(3), back = at::ones(5);
  at::Tensor outer = at::ones({3, 4}), sum = v.clone();
  float *pa = a.data<float>(), *pb = b.data<float>(), *pv = v.data<float>();
  THFloatBlas_gemm('n', 'n', 5, 3, 4, 2, pb, 5, pa, 4, 3, plain.data<float>(), 5);
  THFloatBlas_gemm('t', 't', 3, 5, 4, 1, pa, 4, pb, 5, 0, turned.data<float>(), 3);
  THFloatBlas_gemv('t', 4, 3, 2, pa, 4, pv, 1, 3, product.data<float>(), 1);
  THFloatBlas_gemv('n', 5, 4, 1, pb, 5, pv, 1, 0, back.data<float>(), 1);
  THFloatBlas_ger(4, 3, 2, pv, 1, pa, 4, outer.data<float>(), 4);
  THFloatBlas_scal(4, 3, sum.data<float>(), 1);
  THFloatBlas_axpy(4, 2, pb, 5, sum.data<float>(), 1);
  return {plain, turned, product, back, outer, sum, at::full({}, THFloatBlas_dot(4, pv, 1, pb, 5))};
}

/// Gives `out` the second row of x, plus 1.
void second_row(at::Tensor x, at::Tensor out) {
  THFloatTensor* whole = THFloatTensor_newContiguous(x.unsafeGetTensorImpl());
  THFloatTensor* row = THFloatTensor_newSelect(whole, 0, 1);
  THFloatTensor* result = out.unsafeGetTensorImpl();
  THFloatTensor_resize1d(result, THFloatTensor_size(whole, 1));
  THFloatTensor_fill(result, 1);
  for (int i = 0; i < THFloatTensor_nElement(row); ++i) THFloatTensor_data(result)[i] += THFloatTensor_data(row)[i];
  THFloatTensor_free(row);
  THFloatTensor_free(whole);
}

int64_t from_variant(int64_t number) {
  const auto held = c10::guts::make_unique<c10::variant<float, int64_t>>(number);
  return c10::get<int64_t>(*held);
}

static auto registry = torch::jit::RegisterOperators("ported::from_variant", &from_variant);

void bind_thc(py::module& m);

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.def("sizes", &sizes).def("check", &check).def("factories", &factories).def("linalg", &linalg);
  m.def("blas", &blas).def("second_row", &second_row);
  bind_thc(m);
}
