#include "probes/source/reachability.hpp"

#include <algorithm>
#include <unordered_map>

#include "probes/source/lexer.hpp"

namespace cuext {
namespace {

bool may_precede_a_use(std::string_view word) {
  static const NameSet keywords = {
      "and",       "and_eq", "bitand",   "bitor",    "case",     "class",  "co_await", "co_return",
      "co_yield",  "compl",  "const",    "delete",   "do",       "else",   "enum",     "friend",
      "namespace", "new",    "not",      "not_eq",   "operator", "or",     "or_eq",    "private",
      "protected", "public", "requires", "return",   "sizeof",   "struct", "template", "throw",
      "typename",  "union",  "virtual",  "volatile", "xor",      "xor_eq"};
  return keywords.contains(word) || (word.starts_with("__") && !word.ends_with("_t"));  // the compilers' own keywords
}

/// Whether it follows a type, as the name of a variable or a parameter does.
bool is_being_declared(const Preprocessed& source, size_t i) {
  if (!is_one_of(source.at(i + 1), {",", ")", ";", "=", "["})) return false;
  size_t type = i - 1;
  while (source.at(type) == "*" || source.at(type) == "&") --type;
  if (is_builtin_type(source.at(type))) return true;
  return type == i - 1 && is_identifier(source.at(type)) && !may_precede_a_use(source.at(type));
}

/// Marks the declarations that the source's own code leads to.
class Reachability {
 public:
  explicit Reachability(std::span<ParsedPass> passes) : passes_(passes) {}

  void mark(const Strings& implicit_names) {
    for (const std::string& name : implicit_names) mention(name, false);
    for (ParsedPass& pass : passes_) {
      // This covers what the source's own code is made of, however well that was understood.
      const std::vector<PreprocessedToken>& tokens = pass.source.tokens;
      for (size_t i = 0; i < tokens.size(); ++i) {
        if (tokens[i].origin == TokenOrigin::kProject) mention_token(pass, i);
      }
      const std::vector<Declaration>& list = pass.declarations.list;
      for (size_t i = 0; i < list.size(); i = list[i].next) pending_.push_back({&pass, i});
    }
    while (!pending_.empty()) {
      const Place place = pending_.back();
      pending_.pop_back();
      if (!place.pass->is_kept[place.index] && is_needed(place)) keep(place);
    }
  }

 private:
  struct Place {
    ParsedPass* pass;
    size_t index;
  };
  struct Name {
    bool as_member = false;  // after a dot, or anywhere
    bool anywhere = false;
    std::vector<Place> waiting;
  };

  void mention(std::string_view text, bool as_member) {
    Name& name = names_[text];
    if (as_member ? name.as_member : name.anywhere) return;
    name.as_member = true;
    name.anywhere = !as_member;
    pending_.insert(pending_.end(), name.waiting.begin(), name.waiting.end());
    name.waiting.clear();
  }

  void mention_token(const ParsedPass& pass, size_t i) {
    const Preprocessed& source = pass.source;
    if (!is_identifier(source.at(i))) return;
    // An arrow may also lead to a return type, and x.Base::f() names a class.
    const bool follows_dot = source.at(i - 1) == "." && !is_one_of(source.at(i + 1), {"::", "<"});
    const bool is_called =
        source.at(i - 1) == "->" && source.at(i + 1) == "(" && !is_one_of(source.at(i + 2), {"*", "&"});
    mention(source.at(i), follows_dot || is_called);
  }

  /// If not, it is looked at again when what it lacks is mentioned.
  bool is_needed(const Place& place) {
    const Declaration& declaration = place.pass->declarations.list[place.index];
    if (!place.pass->is_library(declaration)) return true;
    const auto is_mentioned = [&](std::string_view text, bool as_member) {
      Name& name = names_[text];
      if (as_member ? name.as_member : name.anywhere) return true;
      name.waiting.push_back(place);
      return false;
    };
    const auto leads_here = [&](std::string_view name) { return is_mentioned(name, declaration.is_member); };
    const auto may_exist = [&](std::string_view type) { return is_mentioned(type, true); };
    return (declaration.names.empty() || std::ranges::any_of(declaration.names, leads_here)) &&
           std::ranges::all_of(declaration.types, may_exist);
  }

  void keep(const Place& place) {
    ParsedPass& pass = *place.pass;
    const SourceDeclarations& all = pass.declarations;
    const Declaration& declaration = all.list[place.index];
    pass.is_kept[place.index] = true;
    const bool is_whole = all.instantiated.contains(pass.source.at(declaration.name));
    // A virtual function brings those that override it, and a definition its declaration. The C library's sin does
    // not bring torch's.
    const bool is_systems = pass.source.tokens[declaration.tokens.begin].origin == TokenOrigin::kSystem;

    if (!is_systems || declaration.is_member)
      mention(pass.source.at(declaration.name), !declaration.may_be_in_namespace);
    size_t i = declaration.tokens.begin;
    const auto mention_up_to = [&](size_t end) {
      for (; i < end; ++i) {
        if (i != declaration.name && (is_whole || !is_being_declared(pass.source, i))) mention_token(pass, i);
      }
    };
    for (size_t member = place.index + 1; member < declaration.next; member = all.list[member].next) {
      pending_.push_back({&pass, member});
      if (is_whole) continue;
      mention_up_to(all.list[member].tokens.begin);
      i = all.list[member].tokens.end;
    }
    mention_up_to(pass.lacks_body(declaration) ? declaration.host_body : declaration.tokens.end);
  }

  std::span<ParsedPass> passes_;
  std::unordered_map<std::string_view, Name> names_;
  std::vector<Place> pending_;
};

}  // namespace

bool ParsedPass::is_library(const Declaration& declaration) const {
  return source.tokens[declaration.tokens.begin].origin == TokenOrigin::kLibrary &&
         source.tokens[declaration.tokens.end - 1].origin == TokenOrigin::kLibrary;
}

bool ParsedPass::lacks_body(const Declaration& declaration) const {
  return !has_host_bodies && declaration.host_body != Declaration::kNone && is_library(declaration);
}

void mark_reachable(std::span<ParsedPass> passes, const Strings& implicit_names) {
  for (ParsedPass& pass : passes) pass.is_kept.assign(pass.declarations.list.size(), false);
  Reachability(passes).mark(implicit_names);
}

}  // namespace cuext
