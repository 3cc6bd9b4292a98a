#include <gtest/gtest.h>

#include "cli/repair/port_selection.hpp"
#include "cli/repair/repair_rules.hpp"
#include "cli/repair/source_repairs.hpp"
#include "tests/unit/folder.hpp"

namespace cuext {
namespace {

/// The result for the file "a.cu", with CUDA 13 and a torch 2.11 that has only `headers`.
Rewritten ported(const SourceTexts& texts, std::map<std::string, std::string> headers = {}) {
  headers["include/ATen/ATen.h"];
  const Folder torch(headers);
  Machine machine;
  machine.torch.emplace();
  machine.torch->version = "2.11.0";
  machine.torch->folder = torch.path();
  Pairing pairing;
  pairing.toolkit.version = Version::parse("13.0");
  pairing.archs = {{90}};
  return rewrite(texts.at("a.cu"), select_ports(texts, machine, pairing)["a.cu"]);
}

Rewritten ported_file(const std::string& text) { return ported({{"a.cu", text}}); }
std::string rewritten(const std::string& text) { return ported_file(text).text; }
bool needs_nothing(const std::string& text) { return ported_file(text).changes.empty(); }

TEST(Rewrite, LeavesCommentsLiteralsMembersAndLongerNames) {
  const std::string text = "// AT_CHECK\nf(\"AT_CHECK\", R\"(AT_CHECK)\", a.AT_CHECK, MY_AT_CHECK, own::cub::Sum());";
  EXPECT_EQ(rewritten(text), text);
}

TEST(Rewrite, LeavesWhatTheProjectGuardsByVersion) {
  const std::string guarded =
      "#ifndef TORCH_CHECK\n#define TORCH_CHECK AT_CHECK\n#endif\n#if CUB_VERSION < 300000\ncub::Sum s;\n#endif\n";
  EXPECT_EQ(rewritten(guarded + "#ifdef WITH_CUDA\nAT_CHECK(x);\n#endif"),
            guarded + "#ifdef WITH_CUDA\nTORCH_CHECK(x);\n#endif");
}

TEST(Rewrite, CarriesArgumentsOverAndRewritesWithinThem) {
  EXPECT_EQ(rewritten("cub::TransformInputIterator<P<a, b>, F, cub::CountingInputIterator<int>> it;"),
            "thrust::transform_iterator<F, thrust::counting_iterator<int>, P<a, b>, P<a, b>> it;");
  EXPECT_EQ(rewritten("return ::cub::Max();"), "return ::cuda::maximum<>();");
  EXPECT_EQ(rewritten("THCudaFree(s, f(a, \"b,\"));"), "c10::cuda::CUDACachingAllocator::raw_delete(f(a, \"b,\"));");
}

TEST(Rewrite, KeepsLineNumbersInAMacroToo) {
  EXPECT_EQ(rewritten("#define S THCState_getCurrentStream(\\\n s)\nx"),
            "#define S at::cuda::getCurrentCUDAStream() \\\n\nx");
}

TEST(Rewrite, ChangesOnlyTheTypeThatIsDispatchedOn) {
  EXPECT_EQ(rewritten("AT_DISPATCH_ALL_TYPES_AND(kHalf, x->type(), \"f\", [&] { y.type(), 1; });"),
            "AT_DISPATCH_ALL_TYPES_AND(kHalf, x->scalar_type(), \"f\", [&] { y.type(), 1; });");
}

TEST(Rewrite, SurvivesUnfinishedText) {
  for (const char* text : {"THCudaFree(a, ", "#", "# include <THC/THC", "cub::", "AT_DISPATCH_X(", "#define"}) {
    EXPECT_EQ(rewritten(text), text);
  }
}

TEST(Rewrite, FindsTheObjectOfAMember) {
  EXPECT_EQ(rewritten("cudaDeviceProp p; f(2 * (float)a.b[i + 1].clockRate);"),
            "cudaDeviceProp p; f(2 * (float)cuext_ports::device_attribute(a.b[i + 1], cudaDevAttrClockRate));");
  EXPECT_EQ(rewritten("return at::cuda::getDeviceProperties(0)->clockRate;"),
            "return cuext_ports::device_attribute(at::cuda::getDeviceProperties(0), cudaDevAttrClockRate);");
  EXPECT_TRUE(needs_nothing("gpu.clockRate"));
  EXPECT_TRUE(needs_nothing("struct Gpu { cudaDeviceProp p; int clockRate; }; gpu.clockRate"));
}

TEST(Rewrite, TellsOldCallsFromTodays) {
  EXPECT_EQ(rewritten("at::zeros(x.type(), {n, m})"), "at::zeros({n, m}, x.options())");
  for (const char* text :
       {"at::zeros({n, m}, x.type())", "at::zeros(x.sizes(), x.type())", "__shfl_sync(m, a, 0)",
        "torch::jit::RegisterOperators({a, b})", "namespace n { double atomicAdd(double* a, double b); }",
        "cudaMemLocation to; cudaMemAdvise(p, n, advice, to);"}) {
    EXPECT_TRUE(needs_nothing(text)) << text;
  }
}

TEST(Rewrite, LeavesBranchesThatAreOffOrThatAskForTheArch) {
  EXPECT_EQ(rewritten("#ifndef USE_ROCM\n__any(a)\n#else\n__any(b)\n#endif"),
            "#ifndef USE_ROCM\n__any_sync(__activemask(), a)\n#else\n__any(b)\n#endif");
  EXPECT_TRUE(needs_nothing("#if 0\n#ifdef A\nAT_CHECK(x)\n#endif\n#endif"));
  EXPECT_TRUE(needs_nothing("#if __CUDA_ARCH__ < 600\ndouble atomicAdd(double* a, double b) {}\n#endif"));
  EXPECT_FALSE(needs_nothing("#if __CUDA_ARCH__ >= 300\n__shfl(a, 0)\n#endif"));
  EXPECT_FALSE(needs_nothing("#if defined(WITH_CUDA) || defined(WITH_HIP)\nAT_CHECK(x)\n#endif"));
}

TEST(Ports, LeaveANameThatTheProjectDefinesOrTorchStillHas) {
  const std::string use = "#define N THCCeilDiv(a, b)\nreturn THCCeilDiv(a, b);";
  EXPECT_FALSE(needs_nothing(use));
  for (const char* own : {"template <class T> T THCCeilDiv(T a, T b);", "#define THCCeilDiv(a, b) 1",
                          "template <class T> T\nTHCCeilDiv(T a, T b) { return a; }"}) {
    EXPECT_EQ(ported({{"a.cu", use}, {"b.h", own}}).text, use) << own;
  }
  EXPECT_NE(ported({{"a.cu", use}, {"b.cu", "#define THCCeilDiv(a, b) 1"}}).text, use);
  EXPECT_EQ(ported({{"a.cu", use}, {"b.cu", "#define THCCeilDiv(a, b) 1\n#include \"a.cu\""}}).text, use);
  EXPECT_TRUE(needs_nothing("#include <glog/logging.h>\nCHECK_EQ(a, b);"));
  const std::string norm = "torch::linalg::norm(x)";
  EXPECT_EQ(rewritten(norm), "torch::linalg_norm(x)");
  EXPECT_EQ(ported({{"a.cu", norm}}, {{"include/torch/linalg.h", "Tensor norm();"}}).text, norm);
}

TEST(Ports, FollowTypeThroughMacrosAndVariables) {
  const std::string macros = "#define A(T) switch (::detail::scalar_type(T))\n#define B(n, T) A(T)\n";
  const std::set<std::string> header = {"cuext_ports/type_dispatch.h"};
  EXPECT_EQ(ported({{"a.cu", "B(1, x.type());"}, {"b.h", macros}}).includes, header);
  EXPECT_EQ(ported_file("f(); auto t = x.type(); AT_DISPATCH_ALL_TYPES(t, \"f\", g);").includes, header);
  EXPECT_TRUE(needs_nothing(macros + "B(x.device().type(), x.scalar_type()); f(x.type());"));
  EXPECT_TRUE(needs_nothing("f(); auto t = x.type().scalarType(); AT_DISPATCH_ALL_TYPES(t, \"f\", g);"));
}

TEST(Ports, PutTheirHeadersBesideTheFileOnce) {
  const Rewritten after = ported_file("THCudaBlas_Sdot(state, n, x, 1, y, 1);");
  Strings paths;
  for (const auto& entry : port_files("src/a.cu", after.includes)) paths.push_back(entry.first);
  EXPECT_EQ(paths, (Strings{"src/cuext_ports/thc_blas.h", "src/cuext_ports/thc_state.h"}));
  EXPECT_TRUE(needs_nothing(add_includes(after.text, after.includes, false)));
}

TEST(Ports, NameOnlyHeadersThatExist) {
  for (const PortRule& rule : port_rules()) EXPECT_NO_THROW(port_files("a.cu", {rule.include})) << rule.from;
  for (const Prelude& row : repairs_preset().preludes) EXPECT_NO_THROW(port_header(row.header));
}

}  // namespace
}  // namespace cuext
