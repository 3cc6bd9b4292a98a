#include "probes/source/pruning.hpp"

#include <algorithm>
#include <unordered_map>

#include "probes/source/declarations.hpp"
#include "probes/source/lexer.hpp"

namespace cuext {
namespace {

struct Pass {
  Preprocessed source;
  SourceDeclarations declarations;
  std::vector<bool> is_kept;  // for each declaration
};

/// Code that asks whether an expression compiles would get another answer if an operator were missing, and no error.
bool may_test_operator(const Preprocessed& source, size_t i) {
  if (source.at(i) == "requires" || source.at(i) == "concept") return true;
  if (!is_one_of(source.at(i), {"decltype", "noexcept", "sizeof"}) || source.at(i + 1) != "(") return false;
  const size_t close = source.tokens[i + 1].close;
  for (size_t j = i + 3; j < close; ++j) {
    const bool is_between_operands = (is_identifier(source.at(j - 1)) || source.at(j - 1) == ")") && j + 1 < close;
    if (is_between_operands &&
        is_one_of(source.at(j), {"<<", "==", "!=", "<=", ">=", "+", "-", "*", "/", "%", "|", "&", "^"}))
      return true;
    if (source.at(j) == "declval") return true;
  }
  return false;
}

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
  explicit Reachability(std::vector<Pass>& passes) : passes_(passes) {}

  void mark(const Strings& implicit_names) {
    for (const std::string& name : implicit_names) mention(name, false);
    for (Pass& pass : passes_) {
      // This covers what the source's own code is made of, however well that was understood.
      const std::vector<PreprocessedToken>& tokens = pass.source.tokens;
      for (size_t i = 0; i < tokens.size(); ++i) {
        if (tokens[i].origin != TokenOrigin::kProject) continue;
        mention_token(pass, i);
        tests_operators_ |= may_test_operator(pass.source, i);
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
    Pass* pass;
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

  void mention_token(const Pass& pass, size_t i) {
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
    const SourceDeclarations& all = place.pass->declarations;
    const Declaration& declaration = all.list[place.index];
    const std::vector<PreprocessedToken>& tokens = place.pass->source.tokens;
    for (const size_t end : {declaration.tokens.begin, declaration.tokens.end - 1}) {
      if (tokens[end].origin != TokenOrigin::kLibrary) return true;
    }
    const auto is_mentioned = [&](std::string_view text, bool as_member) {
      Name& name = names_[text];
      if (as_member ? name.as_member : name.anywhere) return true;
      name.waiting.push_back(place);
      return false;
    };
    const auto leads_here = [&](std::string_view name) { return is_mentioned(name, declaration.is_member); };
    const auto may_exist = [&](std::string_view type) { return is_mentioned(type, true); };
    return (declaration.names.empty() || std::ranges::any_of(declaration.names, leads_here)) &&
           std::ranges::all_of(declaration.types, may_exist) &&
           (tests_operators_ || std::ranges::all_of(declaration.operands, may_exist));
  }

  void keep(const Place& place) {
    Pass& pass = *place.pass;
    const SourceDeclarations& all = pass.declarations;
    const Declaration& declaration = all.list[place.index];
    pass.is_kept[place.index] = true;
    const bool is_whole = all.instantiated.contains(pass.source.at(declaration.name));
    // A virtual function brings those that override it, and a definition its declaration. The C library's sin does
    // not bring torch's.
    const bool is_systems = pass.source.tokens[declaration.tokens.begin].origin == TokenOrigin::kSystem;
    const bool is_qualified = pass.source.at(declaration.name - 1) == "::";
    if (!is_systems || declaration.is_member)
      mention(pass.source.at(declaration.name), declaration.is_member && !is_qualified);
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
    mention_up_to(declaration.tokens.end);
  }

  std::vector<Pass>& passes_;
  std::unordered_map<std::string_view, Name> names_;
  std::vector<Place> pending_;
  bool tests_operators_ = false;
};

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

}  // namespace

std::optional<Strings> prune(const Strings& passes, const PruningRules& rules) {
  std::vector<Pass> read;
  for (const std::string& text : passes) {
    std::optional<Preprocessed> source = read_preprocessed(text, rules.origin_of);
    if (!source) return std::nullopt;
    SourceDeclarations declarations = find_declarations(*source);
    const size_t count = declarations.list.size();
    read.push_back({std::move(*source), std::move(declarations), std::vector<bool>(count)});
  }
  Reachability(read).mark(rules.implicit_names);
  Strings pruned;
  for (const Pass& pass : read) {
    PrunedText text(pass.source, rules.attached_pragmas);
    const std::vector<Declaration>& list = pass.declarations.list;
    for (size_t i = 0; i < list.size(); i = pass.is_kept[i] ? i + 1 : list[i].next) {
      if (!pass.is_kept[i]) text.leave_out(list[i].tokens);
    }
    pruned.push_back(std::move(text).finish());
  }
  return pruned;
}

}  // namespace cuext
