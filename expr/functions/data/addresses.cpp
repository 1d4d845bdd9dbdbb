// IP addresses and UUIDs, between text, numbers and bytes.
#include "core/text/addresses.h"

#include "core/text/ascii.h"
#include "core/text/parse.h"
#include "core/text/parse_number.h"
#include "core/text/utf8.h"
#include "expr/functions/dates/time_argument.h"
#include "expr/functions/families.h"
#include "expr/functions/strings/pattern_argument.h"
#include "expr/row_kernel.h"

namespace varve {
namespace {

constexpr size_t kAddressBytes = sizeof(UInt128);

Type bytes_type() { return Type::fixed_string(kAddressBytes); }

template <typename T>
T require_parsed(std::optional<T> value, TypeId type, std::string_view text) {
  if (!value) throw TextParser(type).error(text, ParseStatus::malformed);
  return *value;
}

void ipv4_text(std::string& out, uint32_t address) noexcept { append_ipv4(address, out); }

void ipv4_class_c_text(std::string& out, uint32_t address) noexcept {
  append_ipv4(address, out);
  out.replace(out.rfind('.') + 1, std::string::npos, "xxx");
}

template <auto kRow>
BoundFunction bind_on_ipv4(CallSite& call) {
  call.require_count(1);
  if (call.type(0).id() == TypeId::ipv4) call.convert(0, TypeId::uint32);
  return row_function<kRow>()(call);
}

uint32_t ipv4_number(std::string_view text) { return require_parsed(parse_ipv4(text), TypeId::ipv4, text); }
uint32_t ipv4_number_or_zero(std::string_view text) noexcept { return parse_ipv4(text).value_or(0); }
std::optional<uint32_t> ipv4_number_or_null(std::string_view text) noexcept { return parse_ipv4(text); }
bool is_ipv4(std::string_view text) noexcept { return parse_ipv4(text).has_value(); }
bool is_ipv6(std::string_view text) noexcept { return parse_ipv6(text) && !parse_ipv4(text); }

void ipv6_bytes(std::string& out, std::string_view text) {
  append_big_endian(require_parsed(parse_ipv6(text), TypeId::ipv6, text), out);
}
void ipv6_bytes_or_zero(std::string& out, std::string_view text) noexcept {
  append_big_endian(parse_ipv6(text).value_or(0), out);
}
void uuid_bytes(std::string& out, std::string_view text) {
  append_big_endian(require_parsed(parse_uuid(text), TypeId::uuid, text), out);
}

template <auto kRow>
BoundFunction bind_to_bytes(CallSite& call) {
  BoundFunction bound = row_function<kRow>()(call);
  bound.result_type = bytes_type();
  return bound;
}

// The text of 16 bytes, or of a value of the type kOwn.
template <TypeId kOwn, void (*kAppend)(UInt128, std::string&)>
BoundFunction bind_bytes_to_text(CallSite& call) {
  call.require_count(1);
  if (call.type(0).id() == kOwn) return replace_with(call.call("toString", call.expressions()));
  call.require(0, call.type(0) == bytes_type(), "a FixedString(16)");
  return {TypeId::string,
          row_kernel([](std::string& out, std::string_view bytes) { kAppend(load_big_endian(bytes.begin()), out); })};
}

BoundFunction bind_ipv4_to_ipv6(CallSite& call) {
  call.require_count(1);
  if (call.type(0).id() == TypeId::ipv4)
    return {TypeId::ipv6, row_kernel([](uint32_t address) { return ipv4_to_ipv6(address); })};
  accept_argument(call, 0, TypeId::uint32);
  return {bytes_type(),
          row_kernel([](std::string& out, uint32_t address) { append_big_endian(ipv4_to_ipv6(address), out); })};
}

// The bits of an address that follow its prefix.
template <typename T>
T host_mask(uint64_t prefix_bits) {
  return prefix_bits >= 8 * sizeof(T) ? 0 : ~T{0} >> prefix_bits;
}

template <typename T, TypeId kType>
BoundFunction bind_cidr_range(CallSite& call) {
  call.require_count(2);
  call.convert(0, kType);
  accept_argument(call, 1, TypeId::uint64);
  const auto kernel = [](const Batch& batch) {
    const Type type = kType;
    const Batch ends{batch.arguments, batch.rows, type};
    return Vector::tuple(batch.result_type,
                         {map_rows(ends, [](T address, uint64_t bits) -> T { return address & ~host_mask<T>(bits); }),
                          map_rows(ends, [](T address, uint64_t bits) -> T { return address | host_mask<T>(bits); })},
                         batch.rows);
  };
  return {Type::tuple({kType, kType}), kernel};
}

class Network {
 public:
  explicit Network(std::string_view range) {
    const std::string_view first = range.substr(0, range.find('/'));
    is_ipv4_ = is_ipv4(first);
    const uint64_t width = is_ipv4_ ? 32 : 128;
    uint64_t bits = 0;
    if (first.size() == range.size() || !parse_digits(range.substr(first.size() + 1), bits) || bits > width) {
      throw Error(ErrorCode::CANNOT_PARSE_TEXT, "Cannot read {} as a network. Write it as 192.0.2.0/24",
                  quote_excerpt(range));
    }
    first_ = require_parsed(parse_ipv6(first), TypeId::ipv6, first);
    prefix_mask_ = ~host_mask<UInt128>(bits + 128 - width);
  }

  bool contains(std::string_view text) const {
    const std::optional<uint32_t> short_form = parse_ipv4(text);
    const UInt128 address =
        short_form ? ipv4_to_ipv6(*short_form) : require_parsed(parse_ipv6(text), TypeId::ipv6, text);
    return short_form.has_value() == is_ipv4_ && ((address ^ first_) & prefix_mask_) == 0;
  }

 private:
  UInt128 first_;
  UInt128 prefix_mask_;
  bool is_ipv4_;
};

BoundFunction bind_in_range(CallSite& call) {
  call.require_count(2);
  if (call.type(0).id() == TypeId::ipv4 || call.type(0).id() == TypeId::ipv6) call.convert(0, TypeId::string);
  if (const ExpressionPtr& address = call.expression(0); address->type().is_nullable()) {  // NULL is in no network.
    call.require_string(0);
    const ExpressionPtr readable = call.call("ifNull", {address, make_literal("::")});
    const ExpressionPtr is_inside = call.call(call.name(), {readable, call.expression(1)});
    return replace_with(call.call("and", {call.call("isNotNull", {address}), is_inside}));
  }
  call.require_string(0);
  const PatternArgument<Network> argument(call, 1);
  const auto kernel = [=](const Batch& batch) {
    auto networks = argument;
    return map_rows(batch, [&](std::string_view address, std::string_view range) {
      return networks.compile(range).contains(address);
    });
  };
  return {.result_type = TypeId::uint8, .kernel = kernel, .can_throw = true, .is_costly = true};
}

void register_ipv4(FunctionRegistry& registry) {
  registry.add({.name = "IPv4NumToString",
                .aliases = {"INET_NTOA"},
                .ignores_case = true,
                .summary = "The text of an IPv4 address that is given as a number.",
                .example = {"IPv4NumToString(3221225985)", "192.0.2.1"},
                .bind = bind_on_ipv4<ipv4_text>});
  registry.add({.name = "IPv4NumToStringClassC",
                .summary = "Like IPv4NumToString, with xxx for the last byte.",
                .example = {"IPv4NumToStringClassC(3221225985)", "192.0.2.xxx"},
                .bind = bind_on_ipv4<ipv4_class_c_text>});
  registry.add({.name = "IPv4StringToNum",
                .aliases = {"INET_ATON"},
                .ignores_case = true,
                .summary = "The number of an IPv4 address that is given as text.",
                .example = {"IPv4StringToNum('192.0.2.1')", "3221225985"},
                .bind = row_function<ipv4_number>()});
  registry.add({.name = "IPv4StringToNumOrDefault",
                .summary = "Like IPv4StringToNum, but gives 0 for other text.",
                .example = {"IPv4StringToNumOrDefault('x')", "0"},
                .bind = row_function<ipv4_number_or_zero>()});
  registry.add({.name = "IPv4StringToNumOrNull",
                .summary = "Like IPv4StringToNum, but gives NULL for other text.",
                .example = {"IPv4StringToNumOrNull('x')", "NULL"},
                .bind = row_function<ipv4_number_or_null>()});
  registry.add({.name = "isIPv4String",
                .summary = "Whether a string is an IPv4 address.",
                .example = {"isIPv4String('192.0.2.256')", "0"},
                .bind = row_function<is_ipv4>()});
  registry.add({.name = "IPv4CIDRToRange",
                .summary = "The first and the last address that share a prefix of so many bits.",
                .example = {"IPv4CIDRToRange(toIPv4('192.0.2.9'), 24)", "('192.0.2.0','192.0.2.255')"},
                .bind = bind_cidr_range<uint32_t, TypeId::ipv4>});
  registry.add({.name = "IPv4ToIPv6",
                .summary = "An IPv4 address mapped into IPv6.",
                .example = {"IPv4ToIPv6(toIPv4('192.0.2.1'))", "::ffff:192.0.2.1"},
                .bind = bind_ipv4_to_ipv6});
}

BoundFunction bind_uuid_time(CallSite& call) {
  call.require_count(1, 2);
  call.require(0, call.type(0).id() == TypeId::uuid, "a UUID");
  return {Type::datetime64(3, zone_argument(call, 1)), row_kernel([](UInt128 uuid) {
            const bool is_version_7 = (uuid >> 76 & 15) == 7;
            return is_version_7 ? static_cast<int64_t>(uuid >> 80) : 0;
          })};
}

void mac_text(std::string& out, uint64_t address) noexcept {
  for (int shift = 40; shift >= 0; shift -= 8) {
    if (!out.empty()) out += ':';
    out.append({ascii::kUpperHex[address >> (shift + 4) & 15], ascii::kUpperHex[address >> shift & 15]});
  }
}

// Of the first kBytes of an address; 0 for text that is not one.
template <size_t kBytes>
uint64_t mac_number(std::string_view text) noexcept {
  constexpr size_t kWholeSize = 17;
  if (text.size() < 3 * kBytes - 1 || text.size() > kWholeSize) return 0;
  uint64_t number = 0;
  for (size_t i = 0; i < kBytes; ++i) {
    const int byte = ascii::hex_byte(text.substr(3 * i));
    if (byte < 0) return 0;
    number = number << 8 | byte;
  }
  return number;
}

void register_mac(FunctionRegistry& registry) {
  registry.add({.name = "MACNumToString",
                .summary = "The text of a MAC address that is given as a number.",
                .example = {"MACNumToString(toUInt64(2571))", "00:00:00:00:0A:0B"},
                .bind = row_function<mac_text>()});
  registry.add({.name = "MACStringToNum",
                .summary = "The number of a MAC address, or 0.",
                .example = {"MACStringToNum('00:00:00:00:0a:0b')", "2571"},
                .bind = row_function<mac_number<6>>()});
  registry.add({.name = "MACStringToOUI",
                .summary = "The number of a MAC address's first three bytes, or 0.",
                .example = {"MACStringToOUI('00:0a:0b:00:00:00')", "2571"},
                .bind = row_function<mac_number<3>>()});
}

}  // namespace

void register_addresses(FunctionRegistry& registry) {
  register_ipv4(registry);
  registry.add({.name = "IPv6NumToString",
                .aliases = {"INET6_NTOA"},
                .ignores_case = true,
                .summary = "The text of an IPv6 address that is given as 16 bytes.",
                .example = {"IPv6NumToString(IPv6StringToNum('2001:DB8:0::1'))", "2001:db8::1"},
                .bind = bind_bytes_to_text<TypeId::ipv6, append_ipv6>});
  registry.add({.name = "IPv6StringToNum",
                .aliases = {"INET6_ATON"},
                .ignores_case = true,
                .summary = "The 16 bytes of an IPv6 address that is given as text.",
                .example = {"hex(IPv6StringToNum('::1'))", "00000000000000000000000000000001"},
                .bind = bind_to_bytes<ipv6_bytes>});
  registry.add({.name = "IPv6StringToNumOrDefault",
                .summary = "Like IPv6StringToNum, but gives zeros for other text.",
                .example = {"IPv6NumToString(IPv6StringToNumOrDefault('x'))", "::"},
                .bind = bind_to_bytes<ipv6_bytes_or_zero>});
  registry.add({.name = "isIPv6String",
                .summary = "Whether a string is an IPv6 address.",
                .example = {"isIPv6String('::1')", "1"},
                .bind = row_function<is_ipv6>()});
  registry.add({.name = "IPv6CIDRToRange",
                .summary = "The first and the last address that share a prefix of so many bits.",
                .example = {"IPv6CIDRToRange(toIPv6('2001:db8::9'), 120)", "('2001:db8::','2001:db8::ff')"},
                .bind = bind_cidr_range<UInt128, TypeId::ipv6>});
  registry.add({.name = "isIPAddressInRange",
                .summary = "Whether an address is in a network.",
                .example = {"isIPAddressInRange('192.0.2.9', '192.0.2.0/24')", "1"},
                .bind = bind_in_range});
  registry.add(
      {.name = "UUIDStringToNum",
       .summary = "The 16 bytes of a UUID that is given as text.",
       .example = {"hex(UUIDStringToNum('00112233-4455-6677-8899-aabbccddeeff'))", "00112233445566778899AABBCCDDEEFF"},
       .bind = bind_to_bytes<uuid_bytes>});
  registry.add(
      {.name = "UUIDNumToString",
       .summary = "The text of a UUID that is given as 16 bytes.",
       .example = {"UUIDNumToString(toFixedString('0123456789abcdef', 16))", "30313233-3435-3637-3839-616263646566"},
       .bind = bind_bytes_to_text<TypeId::uuid, append_uuid>});
  registry.add({.name = "UUIDv7ToDateTime",
                .summary = "The time in a UUID of version 7.",
                .example = {"UUIDv7ToDateTime(toUUID('00000000-03e9-7000-8000-000000000000'), 'UTC')",
                            "1970-01-01 00:00:01.001"},
                .bind = bind_uuid_time});
  register_mac(registry);
}

}  // namespace varve
