#include "server/ports/access.h"

#include <openssl/evp.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "core/error.h"
#include "core/log.h"
#include "core/text/strings.h"
#include "server/console/console.h"

namespace varve {
namespace {

constexpr std::string_view kSchemeEnd = "://";

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

// "example.com" of "https://example.com:8443", and "::1" of "[::1]:8123".
std::string_view host_of(std::string_view address) {
  if (const size_t scheme = address.find(kSchemeEnd); scheme != std::string_view::npos) {
    address.remove_prefix(scheme + kSchemeEnd.size());
  }
  if (address.starts_with('[')) return address.substr(1, address.find(']') - 1);
  return address.substr(0, address.find(':'));
}

bool is_own_name(const Config& config, std::string_view host) {
  return is_loopback(host) || equals_ignoring_case(host, config.node) || equals_ignoring_case(host, config.advertise) ||
         equals_ignoring_case(host, config.listen) || equals_ignoring_case(host, host_name());
}

// An entry is a whole origin, or a host with its port, or a host alone, which stands for every scheme and port.
bool allows_origin(const Config& config, std::string_view origin) {
  const size_t scheme = origin.find(kSchemeEnd);
  if (scheme == std::string_view::npos) return false;  // "null", from a sandbox or a file.
  const auto matches = [&](std::string_view entry) {
    return equals_ignoring_case(entry, origin) || equals_ignoring_case(entry, host_of(origin)) ||
           equals_ignoring_case(entry, origin.substr(scheme + kSchemeEnd.size()));
  };
  const auto& entries = config.allowed_origins;
  return is_own_name(config, host_of(origin)) || std::any_of(entries.begin(), entries.end(), matches);
}

// A page of this very server, under whatever name it was opened. Whether that name will do is for allows_host().
bool is_same_origin(const http::Request& request, std::string_view origin) {
  const std::optional<std::string_view> host = request.header("Host");
  return host && origin.ends_with(std::string(kSchemeEnd).append(*host)) &&
         request.header("Sec-Fetch-Site").value_or("same-origin") == "same-origin";
}

// The console runs nothing that its address names, so any site may link to it.
bool opens_console(const http::Request& request) {
  return request.path == kConsolePath && request.header("Sec-Fetch-Dest") == "document";
}

bool allows_host(const Config& config, std::string_view host) {
  const auto has_password = [](const auto& user) { return user.second.has_password(); };
  const auto matches = [&](std::string_view entry) { return equals_ignoring_case(host_of(entry), host); };
  const auto& entries = config.allowed_origins;
  return is_own_name(config, host) || std::any_of(entries.begin(), entries.end(), matches) ||
         std::all_of(config.users.begin(), config.users.end(), has_password);
}

struct Credentials {
  std::string user;
  std::string password;
};

std::optional<Credentials> credentials_of(std::optional<std::string_view> user,
                                          std::optional<std::string_view> password) {
  if (user.value_or("").empty() && password.value_or("").empty()) return std::nullopt;
  return Credentials{std::string(user.value_or("")), std::string(password.value_or(""))};
}

// Empty if `text` is not base64.
std::string decode_base64(std::string_view text) {
  std::string decoded(text.size(), '\0');
  const int size =
      EVP_DecodeBlock(reinterpret_cast<unsigned char*>(decoded.data()), bytes_of(text), static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=');
  decoded.resize(std::max(size - padding, 0));
  return decoded;
}

std::optional<Credentials> basic_credentials(std::optional<std::string_view> authorization) {
  if (!authorization) return std::nullopt;
  constexpr std::string_view kScheme = "Basic ";
  const bool is_basic = equals_ignoring_case(authorization->substr(0, kScheme.size()), kScheme);
  const std::string pair = is_basic ? decode_base64(trim(authorization->substr(kScheme.size()))) : "";
  const size_t colon = pair.find(':');
  if (colon == std::string::npos) {
    throw Error(ErrorCode::AUTHENTICATION_FAILED, "The Authorization header must be 'Basic', with user:password");
  }
  return Credentials{pair.substr(0, colon), pair.substr(colon + 1)};
}

Credentials given_credentials(const http::Request& request) {
  std::optional<Credentials> given;
  for (const auto& way : {basic_credentials(request.header("Authorization")),
                          credentials_of(request.header("X-ClickHouse-User"), request.header("X-ClickHouse-Key")),
                          credentials_of(request.parameter("user"), request.parameter("password"))}) {
    if (way && given) {
      throw Error(ErrorCode::AUTHENTICATION_FAILED,
                  "Give the user and password in one way only: Authorization, X-ClickHouse headers, or the URL");
    }
    if (way) given = way;
  }
  Credentials credentials = given.value_or(Credentials());
  if (credentials.user.empty()) credentials.user = "default";
  return credentials;
}

bool is_in_networks(const std::string& name, const UserConfig& user, const std::string& address) {
  const auto has_address = [&](const Network& network) { return network.contains(address); };
  if (!user.networks || std::ranges::any_of(*user.networks, has_address)) return true;
  log::info("The address {} is not in the networks of the user {}.", address, name);
  return false;
}

}  // namespace

void check_origin(const Config& config, const http::Request& request) {
  const std::optional<std::string_view> origin = request.header("Origin");
  if (origin && !allows_origin(config, *origin) && !is_same_origin(request, *origin)) {
    throw Error(ErrorCode::ACCESS_DENIED,
                "Pages from {} may not call this server. Add it to allowed_origins if they should",
                quote_string(*origin));
  }
  // Images, scripts and links send no Origin, but a browser says where they come from.
  if (!origin && request.header("Sec-Fetch-Site") == "cross-site" && !opens_console(request)) {
    throw Error(ErrorCode::ACCESS_DENIED, "Another site may call this server only from an origin in allowed_origins");
  }
  const std::optional<std::string_view> host = request.header("Host");
  if (host && !allows_host(config, host_of(*host))) {
    throw Error(ErrorCode::ACCESS_DENIED,
                "{} is not a name of this server. Add it to allowed_origins, or give every user a password",
                quote_string(*host));
  }
}

std::string authenticate(const Config& config, const http::Request& request, PasswordChecker& passwords) {
  const Credentials given = given_credentials(request);
  const auto user = config.users.find(given.user);
  const bool may_try = user != config.users.end() && is_in_networks(given.user, user->second, request.peer_address);
  const PasswordChecker::Attempt attempt{given.user, may_try ? &user->second : nullptr, given.password,
                                         request.peer_address};
  if (passwords.admits(attempt, config)) return given.user;
  // The answer does not say whether the user exists, or from where.
  if (given.password.empty()) {
    throw Error(ErrorCode::REQUIRED_PASSWORD, "{}: Authentication failed: a user name and its password are required",
                given.user);
  }
  throw Error(ErrorCode::AUTHENTICATION_FAILED,
              "{}: Authentication failed: the password is incorrect, or there is no user with this name", given.user);
}

}  // namespace varve
