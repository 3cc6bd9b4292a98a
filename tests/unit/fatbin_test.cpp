#include <gtest/gtest.h>

#include <cstring>

#include "cli/verify/gpu_code.hpp"

namespace cuext {
namespace {

template <typename T>
void put_at(std::string& bytes, size_t offset, T value) {
  std::memcpy(&bytes[offset], &value, sizeof value);
}

/// One entry with a payload of 8 bytes. The end-to-end tests read nvcc's own.
std::string container(std::uint16_t kind, std::uint32_t capability) {
  std::string bytes(16 + 64 + 8, '\0');
  put_at<std::uint64_t>(bytes, 0, 0x00100001BA55ED50);
  put_at<std::uint64_t>(bytes, 8, 64 + 8);
  put_at(bytes, 16, kind);
  put_at<std::uint32_t>(bytes, 16 + 4, 64);
  put_at<std::uint64_t>(bytes, 16 + 8, 8);
  put_at(bytes, 16 + 28, capability);
  return bytes;
}

TEST(Fatbin, SkipsPaddingAndOtherKindsOfCode) {
  const std::string section = container(2, 86) + std::string(8, '\0') + container(8, 90) + container(1, 75);
  EXPECT_EQ(code_names(parse_fatbins(section)), (Strings{"sm_86", "compute_75"}));
}

TEST(Fatbin, EveryTruncationAndAnEndlessSizeAreNoticed) {
  std::string whole = container(2, 86);
  for (size_t size = 1; size < whole.size(); ++size) {
    EXPECT_THROW(parse_fatbins(whole.substr(0, size)), std::invalid_argument) << size;
  }
  put_at<std::uint64_t>(whole, 16 + 8, ~std::uint64_t{63});  // with the header's size, 0
  EXPECT_THROW(parse_fatbins(whole), std::invalid_argument);
}

TEST(Fatbin, PtxVersionsNameTheirCuda) {
  for (const auto& [isa, cuda] : {std::pair{"7.8", "11.8"}, {"8.5", "12.5"}, {"8.7", "12.8"}, {"9.0", "13.0"}}) {
    EXPECT_EQ(cuda_of_ptx(Version::parse(isa)).release(), cuda);
  }
}

TEST(Fatbin, ARuntimeOfALaterMajorReleaseNeedsANewerDriver) {
  Driver driver;
  driver.cuda = "12.2";
  const std::vector<Fatbin> code = parse_fatbins(container(2, 86));
  EXPECT_TRUE(check_gpu_code("m", code, {"libcudart.so.12"}, {{86}}, driver).empty());
  EXPECT_EQ(check_gpu_code("m", code, {"libcudart.so.13"}, {{86}}, driver).at(0).id, "driver-too-old");
}

}  // namespace
}  // namespace cuext
