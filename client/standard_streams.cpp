#include "client/standard_streams.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <utility>

#include "core/text/printable.h"
#include "core/text/utf8.h"
#include "migrate/tool/stop.h"

namespace varve::client {
namespace {

constexpr std::string_view kLayout = "\n\t";
constexpr int kStopCheckMilliseconds = 200;
constexpr size_t kLongestCharacter = 4;

void write_to_standard_output(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes.remove_prefix(written);
    } else if (errno == EPIPE) {  // The reader, such as head, has seen enough. End quietly, as other filters do.
      std::signal(SIGPIPE, SIG_DFL);
      std::raise(SIGPIPE);
    } else if (errno != EINTR) {
      throw Error(ErrorCode::CANNOT_WRITE_TO_FILE_DESCRIPTOR, "Cannot write the result: {}", std::strerror(errno));
    }
  }
}

// Without a last character that may be cut off.
size_t whole_characters_size(std::string_view text) {
  for (size_t back = 1; back < kLongestCharacter && back <= text.size(); ++back) {
    const std::string_view last = text.substr(text.size() - back);
    if (!is_continuation_byte(last[0])) return decode_code_point(last).bytes > 0 ? text.size() : text.size() - back;
  }
  return text.size();
}

}  // namespace

bool is_terminal(int descriptor) { return isatty(descriptor) == 1; }

FileInput::FileInput() : name_("standard input"), descriptor_(STDIN_FILENO) {}

FileInput::FileInput(const std::string& path) : name_(path), descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) throw Error(ErrorCode::CANNOT_OPEN_FILE, "Cannot open {}: {}", path, std::strerror(errno));
}

FileInput::~FileInput() {
  if (descriptor_ != STDIN_FILENO) close(descriptor_);
}

size_t FileInput::read(char* into, size_t capacity) {
  pollfd awaited{.fd = descriptor_, .events = POLLIN};
  while (poll(&awaited, 1, kStopCheckMilliseconds) <= 0) check_stop();
  const ssize_t size = ::read(descriptor_, into, capacity);
  if (size < 0) {
    throw Error(ErrorCode::CANNOT_READ_FROM_FILE_DESCRIPTOR, "Cannot read {}: {}", name_, std::strerror(errno));
  }
  check_stop();  // Ctrl-C also ends the program that feeds a pipe, which must not pass for the end of the rows.
  return size;
}

ResultOutput::ResultOutput() : is_terminal_(client::is_terminal(STDOUT_FILENO)) {}

void ResultOutput::write(std::string_view bytes) {
  if (!is_terminal_ || bytes.empty()) return write_to_standard_output(bytes);
  is_inside_line_ = !bytes.ends_with('\n');
  held_ += bytes;
  const size_t whole = whole_characters_size(held_);
  write_to_standard_output(printable({held_.data(), whole}, kLayout));
  held_.erase(0, whole);
}

void ResultOutput::finish() {
  if (std::exchange(is_inside_line_, false)) write_to_standard_output(printable(std::exchange(held_, {})) + '\n');
}

void tell(std::string_view message) { std::fputs((printable(message, kLayout) + '\n').c_str(), stderr); }

std::string describe(const Error& error) {
  const bool is_finished = error.message().ends_with('.') || error.message().ends_with('?');
  return fmt::format("Code: {}. {}{} ({})", static_cast<int>(error.code()), error.message(), is_finished ? "" : ".",
                     error_code_name(error.code()));
}

}  // namespace varve::client
