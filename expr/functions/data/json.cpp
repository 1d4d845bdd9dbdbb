// Values inside JSON text. A call gives the text, then a path of keys and of indexes from 1 (or from -1 at the end).
// Text that is not JSON, a path that leads nowhere and a value of another kind all give the result type's default.
#include <simdjson.h>

#include <cmath>

#include "core/text/escape.h"
#include "core/text/parse.h"
#include "core/text/strings.h"
#include "core/text/write_scalar.h"
#include "expr/functions/data/json_path.h"
#include "expr/functions/families.h"
#include "expr/row_kernel.h"
#include "sql/parser.h"

namespace varve {
namespace {

using Element = simdjson::dom::element;
using Kind = simdjson::dom::element_type;
using Text = std::string_view;

constexpr Text kIgnoringCase = "CaseInsensitive";  // Ends the name of a twin of each JSONExtract function.

// An element with its key, which is empty in an array.
struct Member {
  Text key;
  Element value;
};

// Of an array or an object; none for the other kinds.
std::vector<Member> members_of(Element element) {
  std::vector<Member> members;
  if (element.is_array()) {
    for (const Element value : simdjson::dom::array(element)) members.push_back({{}, value});
  } else if (element.is_object()) {
    for (const auto [key, value] : simdjson::dom::object(element)) members.push_back({key, value});
  }
  return members;
}

void append_json_string(Text text, std::string& out) {
  out += '"';
  append_json_escaped(text, false, out);
  out += '"';
}

// simdjson refuses text that nests more than 1,024 deep, which bounds the recursion.
void append_json(Element element, std::string& out) {
  switch (element.type()) {
    case Kind::INT64: return append_integer(int64_t(element), out);
    case Kind::UINT64: return append_integer(uint64_t(element), out);
    case Kind::DOUBLE: return append_float(double(element), out);
    case Kind::STRING: return append_json_string(Text(element), out);
    case Kind::BOOL: return void(out += bool(element) ? "true" : "false");
    case Kind::NULL_VALUE: return void(out += "null");
    default: break;
  }
  const bool is_object = element.is_object();
  out += is_object ? '{' : '[';
  size_t count = 0;
  for (const Member& member : members_of(element)) {
    if (count++ > 0) out += ',';
    if (is_object) append_json_string(member.key, out);
    if (is_object) out += ':';
    append_json(member.value, out);
  }
  out += is_object ? '}' : ']';
}

void add_json(Element element, VectorBuilder& into) {
  std::string text;
  append_json(element, text);
  into.append_string(text);
}

// Converts elements to one type.
class Extractor {
 public:
  explicit Extractor(const Type& type) : parser_(type, {.check_range = !type.is_float(), .cut_time_from_date = true}) {
    if (type.physical() == Physical::array) children_.emplace_back(type.element());
    if (type.physical() != Physical::tuple) return;
    for (const Type& field : type.fields()) children_.emplace_back(field);
  }

  // Appends nothing if it fails.
  bool try_add(Element element, VectorBuilder& into) const {
    const TypeId id = parser_.type().id();
    if (!parser_.type().is_nested()) return try_add_scalar(element, into);
    if (id == TypeId::array && element.is_array()) {
      for (const Element value : simdjson::dom::array(element)) children_[0].add(value, into.elements());
    } else if (id == TypeId::map && element.is_object()) {
      for (const Member& member : members_of(element)) children_[0].add_entry(member, into.elements());
    } else if (id == TypeId::tuple && (element.is_array() || element.is_object())) {
      add_fields(element, into);
    } else {
      return false;
    }
    into.end_row();
    return true;
  }

 private:
  void add(std::optional<Element> element, VectorBuilder& into) const {
    if (!element || !try_add(*element, into)) into.append_default();
  }

  void add_entry(const Member& member, VectorBuilder& into) const {
    if (children_[0].parser_.parse(member.key, into.field(0)) != ParseStatus::ok) into.field(0).append_default();
    children_[1].add(member.value, into.field(1));
    into.end_row();
  }

  void add_fields(Element element, VectorBuilder& into) const {
    const std::vector<Member> members = members_of(element);
    const std::vector<std::string>& names = parser_.type().field_names();
    for (size_t i = 0; i < children_.size(); ++i) {
      const bool is_named = !names.empty() && element.is_object();
      const size_t index = is_named ? std::ranges::find(members, Text(names[i]), &Member::key) - members.begin() : i;
      children_[i].add(index < members.size() ? std::optional(members[index].value) : std::nullopt, into.field(i));
    }
  }

  bool try_add_scalar(Element element, VectorBuilder& into) const {
    if (element.is_null()) return false;
    if (element.is_string()) return parser_.parse(Text(element), into) == ParseStatus::ok;
    const Type& type = parser_.type();
    std::string text;
    if (type.is_integer() && element.type() == Kind::DOUBLE) {
      append_float(std::trunc(double(element)), text);
    } else if (type.is_number() && element.is_bool()) {
      if (type.physical() != Physical::u8) return false;
      text = bool(element) ? "1" : "0";
    } else {
      append_json(element, text);
    }
    return (type.is_temporal() ? parser_.parse_json(text, into) : parser_.parse(text, into)) == ParseStatus::ok;
  }

  TextParser parser_;
  std::vector<Extractor> children_;
};

// One step of a path, from the given row of its argument.
std::optional<Member> descend(Element element, const Vector& steps, size_t row, bool ignores_case) {
  if (steps.type().is_string()) {
    const Text key = RowReader<Text>(steps)[row];
    if (ignores_case && element.is_object()) {
      for (const auto [name, value] : simdjson::dom::object(element)) {
        if (equals_ignoring_case(name, key)) return Member{name, value};
      }
      return std::nullopt;
    }
    Element value;
    return element.at_key(key).get(value) == simdjson::SUCCESS ? std::optional(Member{key, value}) : std::nullopt;
  }
  const std::vector<Member> members = members_of(element);
  const int64_t position = RowReader<int64_t>(steps)[row];
  const size_t index = position < 0 ? members.size() + position : position - 1;
  return index < members.size() ? std::optional(members[index]) : std::nullopt;
}

// Appends one row for what the path led to, or returns false for the default.
using AddFound = std::function<bool(const Member& found, VectorBuilder& into)>;

// The path ends before the last `trailing` arguments.
BoundFunction bind_path(CallSite& call, size_t trailing, const Type& result, const AddFound& add_found) {
  call.require_count(1 + trailing, CallSite::kAnyCount);
  call.require_string(0);
  const size_t path_end = call.size() - trailing;
  for (size_t i = 1; i < path_end; ++i) {
    call.require(i, call.type(i).is_string() || call.type(i).is_integer(), "a key or an index");
    if (call.type(i).is_integer()) call.convert(i, TypeId::int64);
  }
  const bool ignores_case = call.name().ends_with(kIgnoringCase);
  const auto kernel = [=](const Batch& batch) {
    const RowReader<Text> texts(batch[0]);
    simdjson::dom::parser parser;
    VectorBuilder values(batch.result_type, batch.rows);
    for (size_t row = 0; row < batch.rows; ++row) {
      std::optional<Member> found = Member{};
      if (parser.parse(texts[row].data(), texts[row].size()).get(found->value) != simdjson::SUCCESS) found.reset();
      for (size_t i = 1; i < path_end && found; ++i) found = descend(found->value, batch[i], row, ignores_case);
      if (!found || !add_found(*found, values)) values.append_default();
    }
    return values.finish();
  };
  return {.result_type = result, .kernel = kernel, .is_costly = true};
}

// `add` always appends a row.
Bind bind_reader(const Type& result, void (*add)(const Member& found, VectorBuilder& into)) {
  return [=](CallSite& call) {
    return bind_path(call, 0, result, [=](const Member& found, VectorBuilder& into) {
      add(found, into);
      return true;
    });
  };
}

BoundFunction extract_as(CallSite& call, size_t trailing, const Type& type) {
  return bind_path(call, trailing, type, [extractor = Extractor(type)](const Member& found, VectorBuilder& into) {
    return extractor.try_add(found.value, into);
  });
}

Bind bind_extract_as(TypeId type) {
  return [=](CallSite& call) { return extract_as(call, 0, type); };
}

Type last_argument_as_type(const CallSite& call) {
  call.require_count(2, CallSite::kAnyCount);
  return parse_type(call.constant_string(call.size() - 1));
}

Type pairs_type(const Type& value) { return Type::array(Type::tuple({TypeId::string, value})); }

// The pairs of an object, without those that `try_add` refuses.
template <typename TryAdd>
bool add_pairs(Element object, VectorBuilder& into, const TryAdd& try_add) {
  if (!object.is_object()) return false;
  for (const Member& member : members_of(object)) {
    if (!try_add(member.value, into.elements().field(1))) continue;
    into.elements().field(0).append_string(member.key);
    into.elements().end_row();
  }
  into.end_row();
  return true;
}

BoundFunction bind_pairs(CallSite& call) {
  const Type type = last_argument_as_type(call);
  return bind_path(call, 1, pairs_type(type), [extractor = Extractor(type)](const Member& found, VectorBuilder& into) {
    return add_pairs(found.value, into,
                     [&](Element value, VectorBuilder& values) { return extractor.try_add(value, values); });
  });
}

BoundFunction bind_raw_pairs(CallSite& call) {
  return bind_path(call, 0, pairs_type(TypeId::string), [](const Member& found, VectorBuilder& into) {
    return add_pairs(found.value, into, [](Element value, VectorBuilder& values) {
      add_json(value, values);
      return true;
    });
  });
}

void add_one(const Member&, VectorBuilder& into) { into.append<uint8_t>(1); }
void add_key(const Member& found, VectorBuilder& into) { into.append_string(found.key); }
void add_raw(const Member& found, VectorBuilder& into) { add_json(found.value, into); }
void add_length(const Member& found, VectorBuilder& into) { into.append<uint64_t>(members_of(found.value).size()); }

void add_truth(const Member& found, VectorBuilder& into) {
  into.append<uint8_t>(found.value.is_bool() ? bool(found.value) : found.value.is_number() && double(found.value) != 0);
}

void add_keys(const Member& found, VectorBuilder& into) {
  if (found.value.is_object()) {
    for (const Member& member : members_of(found.value)) into.elements().append_string(member.key);
  }
  into.end_row();
}

void add_raw_elements(const Member& found, VectorBuilder& into) {
  if (found.value.is_array()) {
    for (const Member& member : members_of(found.value)) add_json(member.value, into.elements());
  }
  into.end_row();
}

Type kind_type() {
  return Type::enumeration(TypeId::enum8, {{"Null", 0},
                                           {"String", '"'},
                                           {"Array", '['},
                                           {"Bool", 'b'},
                                           {"Double", 'd'},
                                           {"Int64", 'i'},
                                           {"UInt64", 'u'},
                                           {"Object", '{'}});
}

void add_kind(const Member& found, VectorBuilder& into) {
  switch (found.value.type()) {
    case Kind::STRING: return into.append<int8_t>('"');
    case Kind::ARRAY: return into.append<int8_t>('[');
    case Kind::BOOL: return into.append<int8_t>('b');
    case Kind::DOUBLE: return into.append<int8_t>('d');
    case Kind::INT64: return into.append<int8_t>('i');
    case Kind::UINT64: return into.append<int8_t>('u');
    case Kind::OBJECT: return into.append<int8_t>('{');
    default: into.append<int8_t>(0);
  }
}

BoundFunction bind_array_length(CallSite& call) {
  call.require_count(1);
  return bind_path(call, 0, Type(TypeId::uint64).nullable(), [](const Member& found, VectorBuilder& into) {
    if (found.value.is_array()) add_length(found, into);
    return found.value.is_array();
  });
}

using Matches = std::vector<Element>;

void collect_matches(Element element, std::span<const JsonStep> path, Matches& matches) {
  if (path.empty()) return matches.push_back(element);
  const auto& [key, begin, end] = path[0];
  if (Element value; key && element.at_key(*key).get(value) == simdjson::SUCCESS)
    collect_matches(value, path.subspan(1), matches);
  if (key || !element.is_array()) return;
  const std::vector<Member> members = members_of(element);
  for (size_t i = begin; i < std::min(end, members.size()); ++i)
    collect_matches(members[i].value, path.subspan(1), matches);
}

// f(text, SQL/JSON path). `add` gets at least one match, and returns false for the default.
Bind bind_matches(TypeId result, bool (*add)(const Matches& matches, VectorBuilder& into)) {
  return [=](CallSite& call) {
    call.require_count(2);
    const std::vector<JsonStep> path = parse_json_path(call.constant_string(1));
    return bind_path(call, 1, result, [=](const Member& root, VectorBuilder& into) {
      Matches matches;
      collect_matches(root.value, path, matches);
      return !matches.empty() && add(matches, into);
    });
  };
}

bool add_existence(const Matches&, VectorBuilder& into) {
  into.append<uint8_t>(1);
  return true;
}

bool add_first_scalar(const Matches& matches, VectorBuilder& into) {
  const auto found =
      std::ranges::find_if(matches, [](Element match) { return !match.is_array() && !match.is_object(); });
  if (found == matches.end()) return false;
  found->is_string() ? into.append_string(Text(*found)) : add_json(*found, into);
  return true;
}

bool add_all_matches(const Matches& matches, VectorBuilder& into) {
  std::string text;
  for (const Element match : matches) append_json(match, text += text.empty() ? "[" : ", ");
  into.append_string(text + "]");
  return true;
}

}  // namespace

void register_json_functions(FunctionRegistry& registry) {
  const auto add = [&](const std::string& name, const char* summary, const char* path, const char* result,
                       const Bind& bind) {
    const auto add_as = [&](const std::string& full_name, std::string description) {
      registry.add({.name = full_name,
                    .summary = std::move(description),
                    .example = {fmt::format(R"({}('{{"a": [1, 2.5], "b": "x"}}'{}))", full_name, path), result},
                    .bind = bind,
                    .keeps_low_cardinality = false});
    };
    add_as(name, summary);
    if (!name.starts_with("JSONExtract")) return;
    add_as(name + std::string(kIgnoringCase), fmt::format("Like {}, but the path ignores ASCII case.", name));
  };
  const Type strings = Type::array(TypeId::string);
  add("isValidJSON", "Whether a string is JSON.", "", "1", bind_reader(TypeId::uint8, add_one));
  add("JSONHas", "Whether a path leads to a value.", ", 'a', 3", "0", bind_reader(TypeId::uint8, add_one));
  add("JSONLength", "Counts the members of an array or an object.", ", 'a'", "2",
      bind_reader(TypeId::uint64, add_length));
  add("JSONType", "The kind of a value.", ", 'a'", "Array", bind_reader(kind_type(), add_kind));
  add("JSONKey", "The key of a member.", ", -1", "b", bind_reader(TypeId::string, add_key));
  add("JSONExtractInt", "A value as Int64.", ", 'a', 1", "1", bind_extract_as(TypeId::int64));
  add("JSONExtractUInt", "A value as UInt64.", ", 'a', 1", "1", bind_extract_as(TypeId::uint64));
  add("JSONExtractFloat", "A value as Float64.", ", 'a', -1", "2.5", bind_extract_as(TypeId::float64));
  add("JSONExtractBool", "Whether a value is true, or a number other than 0.", ", 'b'", "0",
      bind_reader(TypeId::uint8, add_truth));
  add("JSONExtractString", "A value as String.", ", 'b'", "x", bind_extract_as(TypeId::string));
  add("JSONExtract", "A value as the type that the last argument names.", ", 'a', 'Array(Float32)'", "[1,2.5]",
      [](CallSite& call) { return extract_as(call, 1, last_argument_as_type(call)); });
  add("JSONExtractRaw", "A value as JSON text.", ", 'a'", "[1,2.5]", bind_reader(TypeId::string, add_raw));
  add("JSONExtractArrayRaw", "The elements of an array as JSON texts.", ", 'a'", "['1','2.5']",
      bind_reader(strings, add_raw_elements));
  add("JSONExtractKeys", "The keys of an object.", "", "['a','b']", bind_reader(strings, add_keys));
  add("JSONExtractKeysAndValues", "The members of an object that fit the type that the last argument names.",
      ", 'Array(Int8)'", "[('a',[1,2])]", bind_pairs);
  add("JSONExtractKeysAndValuesRaw", "The members of an object, with JSON texts for values.", "",
      R"([('a','[1,2.5]'),('b','"x"')])", bind_raw_pairs);
  add("JSONArrayLength", "The length of a JSON array, or NULL for other text.", "", "NULL", bind_array_length);
  add("JSON_EXISTS", "Whether a SQL/JSON path, whose indexes count from 0, leads to a value.", ", '$.a[2]'", "0",
      bind_matches(TypeId::uint8, add_existence));
  add("JSON_VALUE", "The first scalar at a SQL/JSON path, as text.", ", '$.a[1]'", "2.5",
      bind_matches(TypeId::string, add_first_scalar));
  add("JSON_QUERY", "All values at a SQL/JSON path, as a JSON array.", ", '$.a[*]'", "[1, 2.5]",
      bind_matches(TypeId::string, add_all_matches));
}

}  // namespace varve
