// All of ZipFlow's C++ interface.
#pragma once

#include "zipflow/chunked.hpp"
#include "zipflow/codecs.hpp"
#include "zipflow/compress.hpp"
#include "zipflow/device.hpp"
#include "zipflow/error.hpp"
#include "zipflow/hand_off.hpp"
#include "zipflow/output_file.hpp"
#include "zipflow/pack.hpp"
#include "zipflow/plugin.hpp"
#include "zipflow/scan.hpp"
#include "zipflow/spill.hpp"
#include "zipflow/streams.hpp"
#include "zipflow/table.hpp"
#include "zipflow/trace.hpp"
#include "zipflow/transfer.hpp"
#include "zipflow/tune.hpp"
