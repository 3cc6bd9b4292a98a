#include "cli/explain/explain.hpp"

#include <gtest/gtest.h>

#include "cli/explain/pages.hpp"
#include "cli/findings/catalogue.hpp"
#include "probes/platform/files.hpp"

namespace cuext {
namespace {

std::string source_text(const char* file) { return read_file(fs::path(CUEXT_SOURCE_DIR) / file).value(); }

Scan scan_in_pieces(std::string_view log, size_t piece = 4096) {
  Scanner scanner;
  for (size_t at = 0; at < log.size(); at += piece) scanner.add(log.substr(at, piece));
  return scanner.finish();
}

Finding first_finding(std::string_view log) { return explain_scan(scan_in_pieces(log)).at(0); }

std::vector<std::pair<std::string, std::string>> own_logs() {
  std::vector<std::pair<std::string, std::string>> logs;
  for (const auto& file : fs::directory_iterator(fs::path(CUEXT_SOURCE_DIR) / "tests/logs")) {
    const Json causes = parse_toml(read_file(file).value());
    for (const auto& cause : causes.items()) {
      for (const Json& log : cause.value()) logs.emplace_back(cause.key(), log);
    }
  }
  return logs;
}

std::string each_line_after(const std::string& prefix, const std::string& log) {
  return prefix + replace_all(log, "\n", "\n" + prefix);
}

/// As PowerShell writes it.
std::string as_utf16(std::string_view text) {
  std::string bytes = "\xff\xfe";
  for (; !text.empty(); text.remove_prefix(first_character(text).length)) {
    const char32_t code = first_character(text).code;
    bytes += {static_cast<char>(code & 0xff), static_cast<char>(code >> 8)};
  }
  return bytes;
}

std::string wrapped_at(size_t width, std::string_view text) {
  std::string result;
  for (size_t count = 1; !text.empty(); text.remove_prefix(first_character(text).length), ++count) {
    result.append(text.substr(0, first_character(text).length)).append(count % width == 0 ? "\n" : "");
  }
  return result;
}

TEST(Explain, EachSymptomHasALogThatGetsItsCause) {
  std::set<const Symptom*> seen;
  for (const auto& [id, log] : own_logs()) {
    Scan scan = scan_in_pieces(log);
    EXPECT_EQ(explain_scan(scan).at(0).id, id) << log;
    seen.merge(scan.seen);
  }
  for (const Symptom& symptom : log_rules().symptoms) {
    if (symptom.role != Symptom::Role::kCause || symptom.is_own) continue;
    EXPECT_TRUE(seen.contains(&symptom)) << symptom.id << ": " << symptom.forms[0].text.source();
  }
}

TEST(Explain, LogsAsPeopleSaveThemGetTheSameCause) {
  for (const auto& [id, log] : own_logs()) {
    const Strings variants = {
        replace_all(log, "\n", "\r\n"),
        replace_all(log, "\n", " "),
        replace_all(log, ":", "\x1b[01;31m\x1b[K:\x1b[m\x1b[K"),
        replace_all(log, " ", " \xff"),
        as_utf16(log),
        wrapped_at(37, log),
        each_line_after("      ", log),
        each_line_after("#12 3.141 ", log),
        each_line_after("2026-01-02T03:04:05.6789012Z [rank3]: ", log),
        " 10%|#   | 1/10\r 20%|##  | 2/10\r\n" + log + "\nninja: build stopped: subcommand failed.\n"};
    for (const std::string& variant : variants) {
      EXPECT_EQ(explain_scan(scan_in_pieces(variant, 7)).at(0).id, id) << printable(variant);
    }
  }
}

TEST(Explain, FoldsRepeatsAcrossWindows) {
  std::string log;
  for (int thread = 0; thread < 40000; ++thread) {
    log +=
        fmt::format("/src/k.cu:7: void f(int): block: [0,0,0], thread: [{},0,0] Assertion `i < n` failed.\n", thread);
  }
  const Finding finding = first_finding(log);
  EXPECT_EQ(finding.summary, "a kernel's assertion failed at k.cu:7: i < n");
  ASSERT_EQ(finding.evidence.size(), 1U);
  EXPECT_TRUE(finding.evidence[0].ends_with("(40000 times)")) << finding.evidence[0];
}

TEST(Explain, AdviceUsesWhatTheLogReveals) {
  EXPECT_EQ(first_finding("/opt/cuda-12.1/bin/nvcc -c k.cu\nnvcc fatal : Unsupported gpu architecture 'compute_120'")
                .commands,
            Strings{"export TORCH_CUDA_ARCH_LIST=9.0+PTX"});
  EXPECT_EQ(
      first_finding("nvcc -gencode=arch=compute_52,code=sm_52 -gencode=arch=compute_75,code=sm_75 "
                    "-gencode=arch=compute_86,code=sm_86\nk.cu(4): error: identifier \"__nanosleep\" is undefined")
          .commands,
      Strings{"export 'TORCH_CUDA_ARCH_LIST=7.5;8.6'"});
  EXPECT_TRUE(first_finding("_C.so: undefined symbol: _ZN3c104cuda9SetDeviceEi")
                  .summary.ends_with("c10::cuda::SetDevice(int)"));
  EXPECT_EQ(first_finding(
                "f(): incompatible function arguments.\n1. (arg0: at::Tensor) -> None\nInvoked with: tensor([1, 2]), 3")
                .summary,
            "f() gets 2 arguments, and the binary takes 1");
}

TEST(Explain, AnUnknownFailureGetsItsFirstErrorLineWithoutControlCharacters) {
  const Finding finding =
      first_finding("error: subprocess-exited-with-error\nKeyError: 'a\a\xc2\x9b'\nOSError: later\n");
  EXPECT_EQ(finding.id, "no-known-cause");
  EXPECT_EQ(finding.evidence, Strings{R"(KeyError: 'a\x07\xc2\x9b')"});
}

TEST(Explain, AnUnknownFailureGetsItsStageAndOnlyAProgramsOwnErrorClearsTheToolchain) {
  for (const auto& [log, stage] : std::map<std::string, std::string>{
           {"a.o: undefined reference to `forward(int)'\ncollect2: error: ld returned 1 exit status", "the link"},
           {"build/k.o: file not recognized: file truncated\ncollect2: error: ld returned 1 exit status", "the link"},
           {"ValueError: Failed to initialize glfw", "the program could not open a window"},
           {"terminate called\nwhat(): Failed to open X display", "the program could not open a window"},
           {"k.cu(7): error: expected a \";\"", "a compile"},
           {"RuntimeError: CUDA error: invalid configuration argument", "a kernel"},
           {"  File \"setup.py\", line 4, in <module>\nTypeError: no", "a package's setup"},
           {"  File \"a.py\", line 4, in <module>\nModuleNotFoundError: No module named 'yaml'", "an import"},
           {"  File \"a.py\", line 4, in get\nurllib.error.HTTPError: HTTP Error 403", "a download"},
           {"FAILED: /src/build/k.o\nnvcc -c k.cu", "a compile"},
           {"Failed to build ops", "a package's setup"},
           {"0.1 seconds (IMPORT FAILED): custom_nodes/ops", "an import"},
           {"ninja: build stopped: subcommand failed.", "a compile"}}) {
    const Finding finding = first_finding(log);
    EXPECT_TRUE(contains(finding.summary, "no known cause; " + stage)) << finding.summary;
    EXPECT_FALSE(contains(finding.fix, "probably")) << log;
  }
  const Finding own =
      first_finding("  File \"train.py\", line 3, in a\n  File \"data.py\", line 9, in b\nKeyError: 'x'");
  EXPECT_EQ(own.evidence, (Strings{"KeyError: 'x'", "at data.py:9"}));
  EXPECT_TRUE(contains(own.fix, "probably none of the toolchain"));
  EXPECT_FALSE(contains(first_finding("  File \"cpp_extension.py\", line 9, in b\nKeyError: 'x'").fix, "probably"));
}

TEST(Explain, CommandsAreForTheMachineThatTheLogCameFrom) {
  const std::string no_archs = "arch_list[-1] += '+PTX'\nIndexError: list index out of range";
  EXPECT_EQ(first_finding("C:\\src> pip install .\n" + no_archs).commands,
            Strings{R"(set "TORCH_CUDA_ARCH_LIST=7.5+PTX")"});
  EXPECT_EQ(first_finding("PS C:\\src> pip install .\n" + no_archs).commands,
            Strings{R"($env:TORCH_CUDA_ARCH_LIST = "7.5+PTX")"});
  const std::string no_ninja = "\nRuntimeError: Ninja is required to load C++ extensions";
  const std::string frame = R"(File "D:\My Apps\python_embeded\Lib\site-packages\a.py", line 1)";
  EXPECT_EQ(first_finding(frame + no_ninja).commands,
            Strings{R"("D:\My Apps\python_embeded\python.exe" -m pip install ninja)"});
  EXPECT_TRUE(first_finding("PS D:\\> \n" + frame + no_ninja).commands.at(0).starts_with("& \"D:"));
  EXPECT_EQ(first_finding("$ uv run train.py" + no_ninja).commands, Strings{"uv pip install ninja"});
  EXPECT_EQ(first_finding("$ uv sync\nops.whl is not a supported wheel on this platform").commands, Strings{});
  for (const auto& [id, log] : own_logs()) {
    const Finding finding = first_finding("C:\\src> python train.py\n" + log);
    EXPECT_FALSE(contains(finding.fix, "cuext ") && !contains(finding.fix, "the whole log"))
        << id << ": " << finding.fix;
    for (const std::string& command : finding.commands)
      EXPECT_FALSE(Pattern("^(cuext|export|df) |'").is_in(command)) << id << ": " << command;
  }
}

TEST(Explain, AnExtensionThatWasNeverBuiltGetsItsSource) {
  const auto fix_for = [](const std::string& module) {
    return first_finding("ModuleNotFoundError: No module named '" + module + "'").fix;
  };
  EXPECT_TRUE(contains(fix_for("nvdiffrast"), "cuext build git+https://github.com/NVlabs/nvdiffrast"));
  EXPECT_TRUE(contains(fix_for("diff_gaussian_rasterization"), "cuext build FOLDER"));              // it has many forks
  EXPECT_EQ(first_finding("ImportError: No module named roi_pool_cuda\n").id, "module-not-found");  // Python 2
  EXPECT_EQ(first_finding("NameError: name 'scan_cuda' is not defined").commands,
            Strings{"python -c 'import torch, scan_cuda'"});
}

TEST(Explain, AnEffectRanksBelowItsCauseWhereverItStands) {
  const Findings findings = explain_scan(scan_in_pieces(
      "ImportError: /u/torch_extensions/f/f.so: cannot open shared object file\n/usr/bin/ld: cannot find -lcudart"));
  ASSERT_EQ(findings.size(), 2U);
  EXPECT_EQ(findings[0].id, "cuda-library-not-linked");
  EXPECT_EQ(findings[1].severity, Severity::kNote);
}

TEST(Explain, ThePageOfFindingsIsTheCatalogues) {
  const std::string page = findings_page();
  EXPECT_TRUE(source_text("docs/reference/findings.md").ends_with(page.substr(page.find("\n## "))))
      << "run ci/update-docs";
  for (const auto& entry : catalogue()) EXPECT_TRUE(contains(page, entry.first)) << entry.first;
}

}  // namespace
}  // namespace cuext
