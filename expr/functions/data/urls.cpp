// The parts of URLs. As in ClickHouse, nothing is validated, and a part that is missing is ''.
#include <algorithm>
#include <array>
#include <bit>

#include "core/text/ascii.h"
#include "core/text/byte_scanner.h"
#include "core/text/parse_number.h"
#include "expr/functions/families.h"
#include "expr/functions/strings/text.h"

namespace varve {
namespace {

using Text = std::string_view;

constexpr size_t kNotFound = Text::npos;

// The text up to the first of kStops. The library's find_first_of() makes a call for each byte.
template <char... kStops>
Text before(Text text) {
  constexpr size_t kWindow = 16;
  if (text.size() < kWindow) {
    return {text.begin(), std::ranges::find_if(text, [](char byte) { return ((byte == kStops) || ...); })};
  }
  const size_t last_window = text.size() - kWindow;
  for (size_t start = 0;; start = std::min(start + kWindow, last_window)) {
    const uint32_t stops = match_16_bytes(text.data() + start, std::array{kStops...});
    if (stops != 0) return {text.data(), start + std::countr_zero(stops)};
    if (start == last_window) return text;
  }
}

Text after(Text text, char mark) { return text.substr(std::min(text.find(mark), text.size() - 1) + 1); }

Text protocol(Text url) noexcept {
  const auto belongs = [](char letter) {
    return ascii::is_alphanumeric(letter) || letter == '+' || letter == '-' || letter == '.';
  };
  const Text scheme(url.begin(), std::ranges::find_if_not(url, belongs));
  return !scheme.empty() && ascii::is_letter(url[0]) && url.substr(scheme.size()).starts_with(':') ? scheme : Text();
}

Text without_protocol(Text url) {
  const size_t size = protocol(url).size();
  const Text rest = url.substr(size > 0 ? size + 1 : 0);
  return rest.starts_with("//") ? rest.substr(2) : url;
}

Text network_location(Text url) noexcept { return before<'/', '?', '#'>(without_protocol(url)); }

constexpr std::array<bool, 256> kBreaksHost = [] {
  std::array<bool, 256> breaks{};
  for (const uint8_t byte : Text(" \t<>%{}|\\^~[];=&")) breaks[byte] = true;
  return breaks;
}();

// A host has a dot in it.
Text domain(Text url) noexcept {
  const Text location = before<':'>(network_location(url));
  const Text host = location.substr(before<'@'>(location).size() < location.size() ? location.rfind('@') + 1 : 0);
  const bool is_plain = std::ranges::none_of(host, [](uint8_t byte) { return kBreaksHost[byte]; });
  return is_plain && host.find('.') != kNotFound && !host.ends_with('.') ? host : Text();
}

Text domain_without_www(Text url) noexcept {
  const Text host = domain(url);
  return host.substr(host.starts_with("www.") ? 4 : 0);
}

Text last_label(Text host) { return host.substr(host.rfind('.') + 1); }

Text top_level_domain(Text url) noexcept {
  const Text label = last_label(domain(url));
  return label.empty() || ascii::is_digit(label[0]) ? Text() : label;
}

// The last two labels; or three, where a general one comes before a country, as in example.co.uk.
Text significant_labels(Text host) {
  static constexpr Text kGeneral[] = {"com", "net", "org", "co", "gov", "edu", "mil", "biz", "ac"};
  if (host.find('.') == kNotFound) return {};
  const Text rest = host.substr(0, host.rfind('.'));
  const bool takes_three =
      rest.find('.') != kNotFound && last_label(host).size() == 2 && std::ranges::count(kGeneral, last_label(rest)) > 0;
  return {last_label(takes_three ? rest.substr(0, rest.rfind('.')) : rest).begin(), host.end()};
}

Text significant_domain(Text url) noexcept { return significant_labels(domain_without_www(url)); }
Text significant_domain_with_www(Text url) noexcept { return significant_labels(domain(url)); }
Text significant_subdomain(Text url) noexcept { return before<'.'>(significant_domain(url)); }

uint16_t port(Text url, uint16_t otherwise) noexcept {
  const Text location = network_location(url);
  uint64_t number = 0;
  const bool has_port = !domain(url).empty() && parse_digits(after(location, ':'), number) && number <= UINT16_MAX;
  return has_port ? number : otherwise;
}

BoundFunction bind_port(CallSite& call) {
  if (call.size() == 1) call.append(make_literal(0));
  return row_function<port>()(call);
}

Text full_path(Text url) noexcept {
  const Text rest = without_protocol(url);
  return rest.substr(std::min(rest.find('/'), rest.size()));
}

Text path(Text url) noexcept { return before<'?', '#'>(full_path(url)); }
Text fragment(Text url) noexcept { return after(url, '#'); }
Text query_string(Text url) noexcept { return before<'#'>(after(url, '?')); }

Text query_and_fragment(Text url) noexcept {
  return url.find('?') != kNotFound ? after(url, '?') : url.substr(std::min(url.find('#'), url.size()));
}

Text without_fragment(Text url) noexcept { return before<'#'>(url); }
Text without_query_and_fragment(Text url) noexcept {
  return url.find('?') != kNotFound ? before<'?'>(url) : before<'#'>(url);
}
Text base_name(Text path) noexcept { return path.substr(path.find_last_of("/\\") + 1); }

void append_without(Text url, const char* start, const char* end, std::string& out) {
  out.append(url.begin(), start).append(end, url.end());
}

void without_query(std::string& out, Text url) noexcept {
  append_without(url, before<'?'>(url).end(), query_string(url).end(), out);
}

void without_www(std::string& out, Text url) noexcept {
  const Text host = domain(url);
  host.starts_with("www.") ? append_without(url, host.begin(), host.begin() + 4, out) : void(out = url);
}

// The name=value pairs of the query string and of the fragment.
class Parameters {
 public:
  explicit Parameters(Text url) : rest_(url.substr(before<'?', '#'>(url).size())) {}

  std::optional<Text> next() {
    while (!rest_.empty()) {
      const Text piece = before<'&', '#'>(rest_.substr(1));
      rest_.remove_prefix(piece.size() + 1);
      const Text pair = piece.substr(before<'='>(piece).rfind('?') + 1);
      if (!pair.empty() && (!rest_.empty() || pair.find('=') != kNotFound)) return pair;
    }
    return std::nullopt;
  }

  std::optional<Text> find(Text name) {
    while (const std::optional<Text> pair = next()) {
      if (pair->starts_with(name) && pair->substr(name.size()).starts_with('=')) return pair;
    }
    return std::nullopt;
  }

 private:
  Text rest_;
};

Text parameter(Text url, Text name) noexcept { return after(Parameters(url).find(name).value_or(""), '='); }

void without_parameter(std::string& out, Text url, Text name) noexcept {
  const std::optional<Text> pair = Parameters(url).find(name);
  if (!pair) return void(out = url);
  const bool is_followed = pair->end() != url.end() && *pair->end() == '&';
  append_without(url, pair->begin() - (!is_followed && pair->begin()[-1] == '&'), pair->end() + is_followed, out);
}

void add_parameters(Text url, VectorBuilder& pieces) {
  for (Parameters parameters(url); const std::optional<Text> pair = parameters.next();) pieces.append_string(*pair);
}

void add_parameter_names(Text url, VectorBuilder& pieces) {
  for (Parameters parameters(url); const std::optional<Text> pair = parameters.next();)
    pieces.append_string(before<'='>(*pair));
}

// Adds the text from `start` up to each separator of `rest`, and to its end. A run of separators counts once.
void add_prefixes(const char* start, Text rest, VectorBuilder& pieces) {
  constexpr Text kSeparators = "/?#";
  for (size_t at = 0; (at = rest.find_first_not_of(kSeparators, at)) != kNotFound;) {
    at = std::min(at + before<'/', '?', '#'>(rest.substr(at)).size() + 1, rest.size());
    pieces.append_string({start, rest.begin() + at});
  }
}

bool has_host(Text url) { return !protocol(url).empty() && without_protocol(url).size() < url.size(); }

void add_hierarchy(Text url, VectorBuilder& pieces) {
  if (has_host(url)) return add_prefixes(url.begin(), without_protocol(url), pieces);
  if (!url.empty()) pieces.append_string(url);
}

void add_path_hierarchy(Text url, VectorBuilder& pieces) {
  const Text rest(network_location(url).end(), url.end());
  if (has_host(url)) add_prefixes(rest.begin(), rest, pieces);
}

template <bool kIsForm>
void encode(std::string& out, Text text) noexcept {
  for (const char byte : text) {
    if (ascii::is_alphanumeric(byte) || byte == '-' || byte == '_' || byte == '.' || byte == '~') {
      out += byte;
    } else if (kIsForm && byte == ' ') {
      out += '+';
    } else {
      out.append({'%', ascii::kUpperHex[byte >> 4 & 15], ascii::kUpperHex[byte & 15]});
    }
  }
}

template <bool kIsForm>
void decode(std::string& out, Text text) noexcept {
  while (true) {
    const Text plain = kIsForm ? before<'%', '+'>(text) : before<'%'>(text);
    out += plain;
    text.remove_prefix(plain.size());
    if (text.empty()) return;
    const int byte = text[0] == '%' ? ascii::hex_byte(text.substr(1)) : ' ';
    out += byte >= 0 ? static_cast<char>(byte) : '%';
    text.remove_prefix(byte >= 0 && text[0] == '%' ? 3 : 1);
  }
}

}  // namespace

void register_urls(FunctionRegistry& registry) {
  const auto add = [&](const std::string& name, const char* summary, const char* result, Bind bind,
                       const char* arguments = "'https://www.a.example.org:81/p?x=1&y=2#top'") {
    registry.add({.name = name,
                  .summary = summary,
                  .example = {fmt::format("{}({})", name, arguments), result},
                  .bind = std::move(bind)});
  };
  add("protocol", "The scheme.", "https", row_function<protocol>());
  add("netloc", "The user, the host and the port.", "www.a.example.org:81", row_function<network_location>());
  add("domain", "The host.", "www.a.example.org", row_function<domain>());
  add("domainWithoutWWW", "The host without a leading www.", "a.example.org", row_function<domain_without_www>());
  add("topLevelDomain", "The last label of the host.", "org", row_function<top_level_domain>());
  add("firstSignificantSubdomain", "The label that names the site.", "example", row_function<significant_subdomain>());
  add("cutToFirstSignificantSubdomain", "The host from the label that names the site.", "example.org",
      row_function<significant_domain>());
  add("cutToFirstSignificantSubdomainWithWWW", "Like cutToFirstSignificantSubdomain, but www may name the site.",
      "www.org", row_function<significant_domain_with_www>(), "'//www.org'");
  add("URLHierarchy", "The URL up to each level of its path.", "['ftp://h/','ftp://h/a/','ftp://h/a/b']",
      bind_pieces(add_hierarchy), "'ftp://h/a/b'");
  add("URLPathHierarchy", "The path up to each of its levels.", "['/a/','/a/b']", bind_pieces(add_path_hierarchy),
      "'ftp://h/a/b'");
  add("port", "The port; or else 0, or a second argument.", "81", bind_port);
  add("path", "The path.", "/p", row_function<path>());
  add("pathFull", "The path and all that follows it.", "/p?x=1&y=2#top", row_function<full_path>());
  add("queryString", "The query string.", "x=1&y=2", row_function<query_string>());
  add("fragment", "The fragment.", "top", row_function<fragment>());
  add("queryStringAndFragment", "The query string and the fragment.", "x=1&y=2#top",
      row_function<query_and_fragment>());
  add("extractURLParameter", "The value of a parameter.", "2", row_function<parameter>(), "'/p?x=1&y=2', 'y'");
  add("extractURLParameters", "All parameters with their values.", "['x=1','y=2']", bind_pieces(add_parameters),
      "'/p?x=1&y=2'");
  add("extractURLParameterNames", "The names of all parameters.", "['x','y']", bind_pieces(add_parameter_names),
      "'/p?x=1&y=2'");
  add("cutWWW", "The URL without the www. of its host.", "//example.org", row_function<without_www>(),
      "'//www.example.org'");
  add("cutQueryString", "The URL without its query string.", "/p#top", row_function<without_query>(), "'/p?x=1#top'");
  add("cutFragment", "The URL without its fragment.", "/p?x=1", row_function<without_fragment>(), "'/p?x=1#top'");
  add("cutQueryStringAndFragment", "The URL up to the end of its path.", "/p",
      row_function<without_query_and_fragment>(), "'/p?x=1#top'");
  add("cutURLParameter", "The URL without a parameter.", "/p?y=2", row_function<without_parameter>(),
      "'/p?x=1&y=2', 'x'");
  add("basename", "What follows the last slash or backslash.", "b.txt", row_function<base_name>(), "'/a/b.txt'");
  add("encodeURLComponent", "Percent-encodes a string.", "a%20b%2F", row_function<encode<false>>(), "'a b/'");
  add("decodeURLComponent", "Undoes percent-encoding.", "a b/", row_function<decode<false>>(), "'a%20b%2F'");
  add("encodeURLFormComponent", "Percent-encodes a string, with + for a space.", "a+b%2F", row_function<encode<true>>(),
      "'a b/'");
  add("decodeURLFormComponent", "Undoes percent-encoding, with a space for +.", "a b/", row_function<decode<true>>(),
      "'a+b%2F'");
}

}  // namespace varve
