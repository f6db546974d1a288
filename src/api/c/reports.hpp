// The C functions that diagnose, describe and tune give JSON, with the names of the C++ structs' members.
#pragma once

#include "api/c/text.hpp"
#include "zipflow/tune.hpp"

namespace zipflow::detail::c {

Json tuning_json(const TuneReport& report);

}  // namespace zipflow::detail::c
