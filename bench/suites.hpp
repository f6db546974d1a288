// The suites' entry points.
#pragma once

#include <filesystem>
#include <string_view>

#include "report.hpp"
#include "settings.hpp"

namespace zipflow::bench {

void run_cpu_suite(const Settings& settings, Report& report);

// Must run while this process is still small: a child's peak memory starts from its parent's.
void run_memory_suite(const Settings& settings, Report& report);

// `load` and `decode`, which share the data, the packed table and nvCOMP's picks.
void run_gpu_suites(const Settings& settings, Report& report);

// `codecs`, `encodings` and `plugins`, which time forced plans on data of their own.
void run_plan_suites(const Settings& settings, Report& report);

void run_spill_suite(const Settings& settings, Report& report);

void run_live_suite(const Settings& settings, Report& report);

// For the suites that are written in Python.
std::filesystem::path find_python(const std::string& suite);
// Sets PYTHONPATH, for the build's packages.
std::string python_path();

bool is_tpch_case(const std::string& name);
// Runs a Python package, which adds its records to the end of the JSON file and prints its own summary.
void run_tpch_suite(const Settings& settings);

bool is_zfzip_case(const std::string& name);
// Runs a script in the same way.
void run_zfzip_suite(const Settings& settings);

void run_recompile_suite(const Settings& settings);

bool is_ingest_case(const std::string& name);
void run_ingest_suite(const Settings& settings);

// `load` starts this program again with the flag and a folder, to time a process's first load.
constexpr std::string_view first_load_flag = "--first-load";
void run_first_load(const std::filesystem::path& folder);

}  // namespace zipflow::bench
