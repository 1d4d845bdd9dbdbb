// server/ports/access.h: who may use the HTTP port: which web pages, under which host names, and as which user.
//
// Pure functions of the configuration and a request's head. Each check throws if the answer is no.
#pragma once

#include <string>
#include <string_view>

#include "config/config.h"
#include "server/http/exchange.h"

namespace varve {

// Refuses a request that a foreign web page made a browser send. While any user has no password it also refuses a
// foreign Host, which is how a page looks after it has pointed its own name at this machine.
void check_origin(const Config& config, const http::Request& request);

// The name of the user whose password the request carries.
std::string authenticate(const Config& config, const http::Request& request);

// Takes the same time however much of a guess is right.
bool is_same_secret(std::string_view given, std::string_view secret);

}  // namespace varve
