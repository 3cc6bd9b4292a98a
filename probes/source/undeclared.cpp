#include "probes/source/undeclared.hpp"

#include <array>
#include <set>
#include <unordered_set>

#include "probes/source/lexer.hpp"

namespace cuext {
namespace {

/// Follows which namespace the tokens of a preprocessed source are in.
class Scopes {
 public:
  void take(std::string_view token, std::string_view previous, std::string_view before_previous) {
    if (token == "namespace" && previous != "using") {
      opening_ = name();
      is_named_ = previous != "inline";
    } else if (token == "{") {
      const bool is_linkage = previous == "\"" && before_previous == "extern";
      open_.push_back(is_linkage && is_namespace() ? std::optional(name()) : opening_);
      opening_.reset();
    } else if (token == "}" && !open_.empty()) {
      open_.pop_back();
    } else if (token == ";") {
      opening_.reset();
    } else if (opening_ && is_named_ && is_identifier(token)) {
      is_named_ = !token.starts_with("__attribute");
      // cuda::std is not std.
      if (is_named_) opening_ = token == "std" && !opening_->empty() ? "other" : token;
    }
  }

  bool is_namespace() const { return open_.empty() || open_.back(); }
  /// Of the innermost that is not inline.
  std::string_view name() const { return open_.empty() ? "" : open_.back().value_or(""); }

 private:
  std::vector<std::optional<std::string_view>> open_;  // nothing for a class or a block
  std::optional<std::string_view> opening_;
  bool is_named_ = false;
};

class UseFinder {
 public:
  UseFinder(const std::map<std::string, std::string>& headers, const std::function<bool(const std::string&)>& is_own)
      : headers_(headers), is_own_(is_own) {
    for (const auto& entry : headers) sought_.insert(std::string_view(entry.first).substr(entry.first.rfind(':') + 1));
  }

  void read_line(std::string_view text) {
    if (text.starts_with('#')) {
      read_marker(text);
      return;
    }
    Lexer lexer(text);
    for (std::string_view token = lexer.next(); !token.empty(); token = lexer.next()) {
      if (sought_.contains(last_[0])) judge(token);
      scopes_.take(token, last_[0], last_[1]);
      if (token == "using" || token == ";") in_using_ = token == "using";
      std::rotate(last_.rbegin(), last_.rbegin() + 1, last_.rend());
      last_[0] = token;
      last_line_ = line_;
    }
    ++line_;
  }

  const std::vector<UndeclaredUse>& uses() const { return uses_; }

 private:
  /// # 12 "src/a.h" 2
  void read_marker(std::string_view text) {
    const Strings parts = split(text, "\"");
    const std::optional<long> number = parts.size() < 2 ? std::nullopt : parse_number(trim(parts[0].substr(1)));
    line_ = static_cast<int>(number.value_or(line_ + 1));
    if (!number || parts[1] == file_) return;
    file_ = parts[1];
    if (files_.contains(file_)) return;
    files_[file_] = is_own_(file_);
    for (const auto& entry : headers_) {
      // libcu++ has namesakes of the standard headers.
      if (file_.ends_with("/" + entry.second) && !contains(file_, "/cuda/std/")) present_.insert(entry.second);
    }
  }

  bool is_declaration(std::string_view next) const {
    const std::string_view previous = last_[1];
    if (previous == "struct" || previous == "class") return next != ";" && next != "<";
    if (previous == "::") return in_using_ && next == ";" && !files_.at(file_);
    const bool follows_type = is_identifier(previous) && !has(Strings{"return", "else", "case", "throw"}, previous);
    if (!scopes_.is_namespace()) return follows_type && (next == ";" || next == "=" || next == "(");
    if (next == "(") return follows_type || contains(">*&)]", previous);
    // The types of <iosfwd> are incomplete.
    return (follows_type || previous == ">") && contains(";={_", next.substr(0, 1)) && !file_.ends_with("/iosfwd");
  }

  /// Notes the name that came last as declared, or as used.
  void judge(std::string_view next) {
    const std::string word(last_[0]);
    if (last_[1] == "." || last_[1] == "->" || !files_.contains(file_)) return;
    if (is_declaration(next)) {
      declared_.insert(word);
      if (scopes_.is_namespace()) declared_.insert(fmt::format("{}::{}", scopes_.name(), word));
      return;
    }
    const bool is_qualified = last_[1] == "::" && is_identifier(last_[2]) && last_[2] != "return";
    const std::string name = is_qualified ? fmt::format("{}::{}", last_[2], word) : word;
    const bool is_other_std = is_qualified && last_[2] == "std" && last_[3] == "::" && last_[4] == "cuda";
    if (!files_.at(file_) || !headers_.contains(name) || declared_.contains(name) || is_other_std) return;
    if (present_.insert(headers_.at(name)).second) uses_.push_back({name, file_, last_line_});
  }

  const std::map<std::string, std::string>& headers_;
  const std::function<bool(const std::string&)>& is_own_;
  std::unordered_set<std::string_view> sought_;
  std::map<std::string, bool> files_;  // whether each is the project's
  std::set<std::string> present_;      // the headers that were included, or that a use has asked for
  std::set<std::string> declared_;
  Scopes scopes_;
  std::array<std::string_view, 5> last_;  // the latest token first
  bool in_using_ = false;
  std::string file_;
  int line_ = 0;
  int last_line_ = 0;
  std::vector<UndeclaredUse> uses_;
};

}  // namespace

std::vector<UndeclaredUse> undeclared_uses(std::string_view preprocessed,
                                           const std::map<std::string, std::string>& headers,
                                           const std::function<bool(const std::string&)>& is_own) {
  UseFinder finder(headers, is_own);
  for (size_t start = 0, end = 0; start < preprocessed.size(); start = end + 1) {
    end = std::min(preprocessed.find('\n', start), preprocessed.size());
    finder.read_line(preprocessed.substr(start, end - start));
  }
  return finder.uses();
}

}  // namespace cuext
