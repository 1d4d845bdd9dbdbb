#include "core/net/stop_signal.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include <cstring>

#include "core/error.h"

namespace varve {

StopSignal::StopSignal() : descriptor_(eventfd(0, EFD_CLOEXEC)) {
  if (descriptor_ < 0) throw Error(ErrorCode::CANNOT_OPEN_FILE, "Cannot create an event: {}", std::strerror(errno));
}

StopSignal::~StopSignal() { close(descriptor_); }

void StopSignal::raise() {
  raised_ = true;
  eventfd_write(descriptor_, 1);
}

}  // namespace varve
