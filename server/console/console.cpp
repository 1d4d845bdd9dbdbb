#include "server/console/console.h"

#include <algorithm>

namespace varve {
namespace {

constexpr std::string_view kFolder = "/play/";

struct File {
  std::string_view name;
  const char* text;
};

constexpr File kFiles[] = {
#include <console_files.inc>
};

// Only these files may run, they may talk only to this server, and no text can be made into markup.
constexpr const char* kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

const char* content_type(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript; charset=UTF-8";
  if (name.ends_with(".css")) return "text/css; charset=UTF-8";
  return name.ends_with(".svg") ? "image/svg+xml" : "text/html; charset=UTF-8";
}

}  // namespace

bool is_console_path(std::string_view path) { return path == kConsolePath || path.starts_with(kFolder); }

void serve_console(http::Exchange& exchange) {
  const std::string_view path = exchange.request().path;
  // The page's addresses are relative, so that a proxy may serve it under a prefix. They work from one place only.
  if (path == kFolder) return exchange.respond({302, {{"Location", "../play"}}}, "");

  const std::string_view name = path == kConsolePath ? "index.html" : path.substr(kFolder.size());
  const File* file = std::ranges::find(kFiles, name, &File::name);
  if (file == std::end(kFiles)) {
    return exchange.respond({404, {{"Content-Type", http::kPlainText}}}, "The console has no such file.\n");
  }
  exchange.respond({200,
                    {{"Content-Type", content_type(name)},
                     {"Content-Security-Policy", kPolicy},
                     {"X-Content-Type-Options", "nosniff"},
                     {"Referrer-Policy", "same-origin"},
                     {"Cross-Origin-Opener-Policy", "same-origin"},
                     {"Cache-Control", "no-cache"}}},
                   file->text);
}

}  // namespace varve
