#include <gtest/gtest.h>

#include "cli/compile/invoke.hpp"
#include "probes/platform/shell.hpp"
#include "probes/project/stage.hpp"
#include "probes/util/compiler_args.hpp"
#include "tests/unit/folder.hpp"

namespace cuext {
namespace {

SourceNames names_in(std::string_view text) {
  SourceNames names;
  scan_text(text, names);
  return names;
}

TEST(SourceScan, SkipsCommentsLiteralsAndMembers) {
  const SourceNames found = names_in(R"cpp(
    // gone
    a(/* gone */ "gone \" gone", '"', 1'000, b.gone, c->gone, R"x(gone)" gone)x") torch ::nn
  )cpp");
  EXPECT_EQ(found.names, (std::set<std::string>{"a", "b", "c", "nn", "torch"}));
  EXPECT_EQ(found.qualified, (std::set<std::string>{".gone", "torch::nn"}));
}

TEST(SourceScan, SurvivesUnfinishedText) {
  for (const char* text : {"a /* open", "a \"open\\", "a R\"x(open", "a #include <", "#error don't\na"}) {
    EXPECT_TRUE(names_in(text).names.contains("a")) << text;
  }
}

TEST(SourceScan, FollowsProjectHeadersThroughCycles) {
  const Folder folder({{"src/a.cu", "#include \"b.h\"\n# include <torch/all.h>"},
                       {"src/b.h", "#include <c.h>\n#include \"../src/b.h\""},
                       {"include/c.h", "deepest"},
                       {"include/unused.h", "unused"}});
  const SourceNames found = scan_sources(folder.path(), {"src/a.cu"}, {"include"});
  EXPECT_EQ(found.files, (std::set<std::string>{"include/c.h", "src/a.cu", "src/b.h"}));
  EXPECT_TRUE(found.names.contains("deepest"));
  EXPECT_TRUE(found.includes.contains("torch/all.h"));
}

/// The include lines of torch's umbrella headers, cut short. The end-to-end tests use the real ones.
class NarrowTest : public testing::Test {
 protected:
  std::string stand_in(std::string_view source, const std::string& header) const {
    return narrow_headers(names_in(source), torch.path()).value().stand_ins.at(header);
  }

  Folder torch{
      {{"ATen/ops/add.h", ""},
       {"ATen/Functions.h", "#include <ATen/Context.h>\n#include <ATen/ops/add.h>\n#include <ATen/ops/exp.h>\nown"},
       {"ATen/NativeFunctions.h", "#include <ATen/ops/add_native.h>\n"},
       {"torch/all.h", "#include <torch/autograd.h>\n#include <torch/future.h>\n#include <torch/nn.h>\n"},
       {"torch/serialize/tensor.h", "#include <torch/serialize/archive.h>\n#include <torch/types.h>\nsave"},
       {"torch/python.h", "#include <torch/csrc/utils/pybind.h>\nbind_module"}}};
};

TEST_F(NarrowTest, KeepsTheOperatorsThatASourceCouldMean) {
  EXPECT_EQ(stand_in("at::add_out(x.exp())", "ATen/Functions.h"),
            "#include <ATen/Context.h>\n#include <ATen/ops/add.h>\nown\n");
  EXPECT_TRUE(contains(stand_in("exp(x)", "ATen/Functions.h"), "exp.h"));
  EXPECT_EQ(stand_in("at::add", "ATen/NativeFunctions.h"), "");
  EXPECT_NE(stand_in("at::native::add", "ATen/NativeFunctions.h"), "");
}

TEST(SourceScan, TellsACallWithArgumentsFromOneWithout) {
  SourceNames names;
  scan_text("device.index(); x.size(0);", names);
  EXPECT_TRUE(names.mentions({".index"}) && names.mentions({".size("}));
  EXPECT_FALSE(names.mentions({".index("}));
}

TEST_F(NarrowTest, KeepsWhatItDoesNotKnowAndWhatIsUsed) {
  EXPECT_EQ(stand_in("", "torch/all.h"), "#include <ATen/Parallel.h>\n#include <torch/future.h>\n");
  EXPECT_TRUE(contains(stand_in("torch::autograd::Function", "torch/all.h"), "autograd.h"));
  EXPECT_FALSE(contains(stand_in("float px, py;", "torch/python.h"), "bind"));
  EXPECT_TRUE(contains(stand_in("", "torch/python.h"), "<math.h>"));
  EXPECT_TRUE(contains(stand_in("PYBIND11_MODULE(a, m)", "torch/python.h"), "pybind.h"));
}

TEST_F(NarrowTest, TheSerializeHeaderGivesTensorsUnlessSomethingIsSaved) {
  const std::string include = "#include <torch/serialize/tensor.h>\n";
  EXPECT_EQ(stand_in(include, "torch/serialize/tensor.h"), "#pragma once\n#include <torch/types.h>\n");
  EXPECT_FALSE(narrow_headers(names_in(include + "torch::save(x, path);"), torch.path()));
}

TEST_F(NarrowTest, DeclinesWhereNothingWouldBeSavedOrTorchIsTooOld) {
  EXPECT_FALSE(narrow_headers(names_in("torch::nn::Linear layer;"), torch.path()));
  fs::remove_all(torch / "ATen/ops");
  EXPECT_FALSE(narrow_headers(names_in(""), torch.path()));
}

TEST_F(NarrowTest, DeclinesWhereAnIfCouldGetAnotherAnswer) {
  for (const char* source :
       {"#ifdef AT_PARALLEL_OPENMP", "#if A || \\\n defined(PYBIND11_HAS_X)", "#ifndef AT_X\n#define AT_X"}) {
    EXPECT_FALSE(narrow_headers(names_in(source), torch.path())) << source;
  }
  EXPECT_TRUE(
      narrow_headers(names_in("#ifndef TORCH_NGP_H\n#define TORCH_NGP_H\n#if TORCH_VERSION_MAJOR"), torch.path()));
}

TEST_F(NarrowTest, AFactoryThatIsLeftOutCannotBeMistakenForAtens) {
  const std::string factories = "torch/csrc/autograd/generated/variable_factories.h";
  for (const char* name :
       {"ATen/ATen.h", "ATen/Context.h", "ATen/DeviceGuard.h", "ATen/NamedTensorUtils.h", "torch/types.h"}) {
    write_file(torch / name, "");
  }
  write_file(torch / factories, "inline T ones(a) {\n  a;\n}\ninline T full(b) {\n  b;\n}\ninline T full(c) {\n}\n");
  EXPECT_EQ(
      narrow_headers(names_in("torch::ones; at::full"), torch.path(), Width::kCore).value().stand_ins.at(factories),
      "inline T ones(a) {\n  a;\n}\nvoid full(...) = delete;\n");
  EXPECT_FALSE(narrow_headers(names_in("using namespace torch;"), torch.path(), Width::kCore));
}

TEST(Narrow, DistrustsBindingsWithoutTorchsCasters) {
  EXPECT_TRUE(distrust_narrow({"/t/pybind11/pybind11.h"}));
  EXPECT_FALSE(distrust_narrow({"/t/pybind11/pybind11.h", "/t/torch/csrc/utils/pybind.h"}));
}

TEST(Depfile, ReadsEscapesAndOnlyTheFirstRule) {
  EXPECT_EQ(parse_depfile("a.o : a.cu \\\n    my\\ dir/b.h c$$\\#.h\n\nb.h:\n"),
            (Strings{"a.cu", "my dir/b.h", "c$#.h"}));
}

TEST(Stage, CopiesCodeAndOnlyLinksData) {
  const Folder folder({{"common/shared.h", "shared"},
                       {"my project/setup.py", "original"},
                       {"my project/picture.png", "data"},
                       {"my project/env/pyvenv.cfg", ""},
                       {"my project/old.egg-info/SOURCES.txt", ""}});
  for (int i = 0; i < 300; ++i) write_file(folder / fmt::format("my project/scenes/{}.txt", i), "");
  const Folder scratch;
  const Stage stage = stage_project(folder / "my project", scratch / "stage");
  EXPECT_TRUE(is_plain(stage.project.string()));
  EXPECT_EQ(stage.names(), (Strings{"env", "picture.png", "scenes", "setup.py"}));
  for (const char* name : {"env", "picture.png", "scenes"}) EXPECT_TRUE(fs::is_symlink(stage.project / name)) << name;
  EXPECT_EQ(read_file(stage.project / "../common/shared.h"), "shared");

  EXPECT_TRUE(stage.written().empty());
  write_file(stage.project / "setup.py", "changed by the build");
  write_file(stage.project / "new/version.h", "");
  EXPECT_EQ(stage.written(), (Strings{"new/version.h", "setup.py"}));
  EXPECT_EQ(read_file(folder / "my project/setup.py"), "original");
}

}  // namespace
}  // namespace cuext
