#include "probes/source/pruning.hpp"

#include <algorithm>

#include "probes/source/reachability.hpp"

namespace cuext {
namespace {

/// Writes a pass without the declarations that were not kept.
class PrunedText {
 public:
  PrunedText(const Preprocessed& source, const Strings& attached_pragmas)
      : source_(source), attached_pragmas_(attached_pragmas), position_(source.text.data()) {}

  /// What lies between the declaration and the token before it goes too.
  void leave_out(const TokenRange& range) {
    const std::string_view before = source_.at(range.begin - 1);
    const char* begin = before.empty() ? position_ : before.data() + before.size();
    const char* end = source_.at(range.end - 1).data() + 1;
    text_.append(position_, begin);
    position_ = begin;
    for (; directive_ < source_.directives.size() && source_.directives[directive_].data() < end; ++directive_) {
      const std::string_view directive = source_.directives[directive_];
      if (directive.data() < begin || is_attached(directive)) continue;
      keep_lines_up_to(directive.data());
      text_.append(directive);
    }
    keep_lines_up_to(end);
  }

  void add(char token) { text_.push_back(token); }

  std::string finish() && { return std::move(text_.append(position_, source_.text.data() + source_.text.size())); }

 private:
  bool is_attached(std::string_view directive) const {
    if (!directive.starts_with("#pragma")) return false;
    const std::string_view pragma = directive.substr(std::min(directive.find_first_not_of(' ', 7), directive.size()));
    return std::ranges::any_of(attached_pragmas_, [&](const std::string& start) { return pragma.starts_with(start); });
  }

  void keep_lines_up_to(const char* end) {
    text_.append(std::count(position_, end, '\n'), '\n');
    position_ = end;
  }

  const Preprocessed& source_;
  const Strings& attached_pragmas_;
  const char* position_;
  size_t directive_ = 0;
  std::string text_;
};

std::string pruned_text(const ParsedPass& pass, const Strings& attached_pragmas) {
  PrunedText text(pass.source, attached_pragmas);
  const std::vector<Declaration>& list = pass.declarations.list;
  for (size_t i = 0; i < list.size(); i = pass.is_kept[i] ? i + 1 : list[i].next) {
    const Declaration& declaration = list[i];
    const bool lacks_body = pass.lacks_body(declaration);
    if (!pass.is_kept[i] || (lacks_body && declaration.is_qualified)) {
      text.leave_out(declaration.tokens);
    } else if (lacks_body) {
      text.leave_out({declaration.host_body, declaration.tokens.end});
      text.add(';');
    }
  }
  return std::move(text).finish();
}

bool keeps_library_kernel(const ParsedPass& pass) {
  for (size_t i = 0; i < pass.is_kept.size(); ++i) {
    const Declaration& declaration = pass.declarations.list[i];
    const bool is_own = pass.source.tokens[declaration.tokens.begin].origin == TokenOrigin::kProject;
    if (pass.is_kept[i] && declaration.is_kernel && !is_own) return true;
  }
  return false;
}

}  // namespace

std::optional<Strings> prune(const std::vector<PassText>& passes, const PruningRules& rules) {
  std::vector<ParsedPass> parsed;
  for (const PassText& pass : passes) {
    std::optional<Preprocessed> source = read_preprocessed(pass.text, rules.origin_of);
    if (!source) return std::nullopt;
    SourceDeclarations declarations = find_declarations(*source);
    parsed.push_back({std::move(*source), std::move(declarations)});
  }
  mark_reachable(parsed, rules.implicit_names);
  // A kernel template is compiled for the GPU only if host code launches it there too. Code that is no template can't
  // launch the project's kernels from a library's header.
  const bool needs_host_code = std::ranges::any_of(parsed, keeps_library_kernel);
  Strings pruned;
  for (size_t i = 0; i < parsed.size(); ++i) {
    if (passes[i].is_for_device && !needs_host_code) {
      parsed[i].has_host_bodies = false;
      mark_reachable({&parsed[i], 1}, rules.implicit_names);
    }
    pruned.push_back(pruned_text(parsed[i], rules.attached_pragmas));
  }
  return pruned;
}

}  // namespace cuext
