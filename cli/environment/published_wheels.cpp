#include "cli/environment/published_wheels.hpp"

#include "cli/targets/credentials.hpp"
#include "probes/machine/torch.hpp"
#include "probes/platform/system.hpp"

namespace cuext {
namespace {

std::string address_of(const std::string& name) {
  if (!known_packages().wheels.contains(name)) return "";
  const std::string& address = known_packages().wheels.at(name);
  const std::string mirror = env_var("CUEXT_WHEELS_MIRROR");
  return mirror.empty() ? address : mirror + (mirror.ends_with('/') ? "" : "/") + *after(address, "https://");
}

std::string for_environment(std::string address, const Python& python) {
  const Torch torch = read_torch(probe_python(Setting{python.executable, {}}));
  const Version cuda = Version::parse(torch.cuda);
  const std::map<std::string, std::string> values = {
      {"{torch}", split(torch.version, "+").at(0)},
      {"{torch_release}", Version::parse(torch.version).release()},
      {"{cuda}", replace_all(cuda.release(), ".", "")},
      {"{cuda_major}", std::to_string(cuda.major)},
      {"{abi}", torch.cxx11_abi ? "TRUE" : "FALSE"},
      {"{python}", "cp" + replace_all(Version::parse(python.version).release(), ".", "")},
      {"{processor}", processor_name()}};
  for (const auto& [key, value] : values) address = replace_all(address, key, value);
  return address;
}

/// That of the newest version that is allowed; empty if there is none.
std::string find_wheel(const Requirement& wanted, const Worklist& work) {
  const std::string address = for_environment(address_of(wanted.name), work.python);
  const bool is_page = !address.ends_with(".whl");
  std::vector<Release> releases;
  try {
    releases = work.pip.releases(
        wanted.name, is_page ? Strings{"--no-index", "--find-links", address, "--retries=1"} : work.done.options);
  } catch (const Stop&) {  // the site is down, or has no page for this torch
  }
  if (is_page) std::erase_if(releases, [](const Release& each) { return !each.is_wheel(); });
  const Strings versions = work.pip.matching(allowed_versions(wanted, work.decisions), versions_of(releases));
  if (versions.empty()) return "";
  return is_page ? std::ranges::find(releases, versions.back(), &Release::version)->url
                 : replace_all(address, "{version}", versions.back());
}

}  // namespace

std::string wheel_site(const std::string& name) {
  const std::string address = address_of(name);
  const size_t end = std::min(address.find("/releases/"), address.rfind('/', address.find('{')));
  return redacted(address.substr(0, end));
}

bool take_published_wheel(Worklist& work, SourcePackage& package) {
  const Requirement& wanted = package.asked;
  const std::string site = wheel_site(wanted.name);
  const auto names_its_url = [&](const Requirement& each) { return !each.url.empty() && each.url == wanted.url; };
  if (site.empty() || work.is_locked() || work.decisions.folders.contains(wanted.shown()) ||
      std::ranges::any_of(work.repository.declarations.wanted, names_its_url))
    return false;
  SourcePackage wheel = package;
  const Distributions installed = installed_distributions(work.python);
  // The record has no password, so a wheel that must be fetched again is looked up again.
  const bool is_known = work.decisions.wheels.contains(wanted.shown()) && installed.contains(wanted.name);
  if (is_known) wheel.folder = wheel.asked.url = work.decisions.wheels.at(wanted.shown());
  if (is_known && distribution_of(wheel, installed) == nullptr) return false;  // verify has rejected it
  if (!is_known && (has(work.decisions.agreed, site) || work.hooks.agrees(site, "it has wheels of " + wanted.name)))
    wheel.folder = wheel.asked.url = find_wheel(wanted, work);
  if (wheel.folder.empty()) return false;
  install_package(wheel, work.installer, work.python, {});
  if (wheel.failure) return false;
  work.decisions.wheels[wanted.shown()] = UrlParts::of(wheel.asked.url).public_url();
  package = wheel;
  return true;
}

}  // namespace cuext
