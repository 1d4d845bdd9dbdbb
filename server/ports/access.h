// server/ports/access.h: who may use the HTTP port: which web pages, under which host names, and as which user.
//
// Each check throws if the answer is no.
#pragma once

#include <string>

#include "config/config.h"
#include "server/http/exchange.h"
#include "server/ports/password_checker.h"

namespace varve {

// Refuses a request that a foreign web page made a browser send. While any user has no password it also refuses a
// foreign Host, which is how a page looks after it has pointed its own name at this machine.
void check_origin(const Config& config, const http::Request& request);

// The name of the user whose password the request carries, from one of that user's networks.
std::string authenticate(const Config& config, const http::Request& request, PasswordChecker& passwords);

}  // namespace varve
