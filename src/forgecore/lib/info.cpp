// fc_info: one set of facts, written for people or as JSON.
#include <cstdio>
#include <string_view>
#include <utility>

#include "addons.hpp"
#include "build_info.hpp"
#include "cpu/cpu.hpp"
#include "cuda/cuda.hpp"
#include "error.hpp"

using namespace forgecore;

namespace {

struct Facts {
  cpu::LoadedBlas blas = cpu::loaded_blas();
  int threads = cpu::thread_count();
  cuda::Survey cuda = cuda::survey();
  std::vector<AddonState> addons = survey_addons();
};

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) text.append(text.empty() ? "" : separator).append(part);
  return text;
}

namespace json {

// Empty text stands for "none" in all of our facts, so it becomes null.
std::string text(std::string_view value) {
  if (value.empty()) return "null";
  std::string quoted = "\"";
  for (const unsigned char c : value) {
    char escape[8];
    if (c == '"' || c == '\\' || c < ' ') {
      quoted.append(escape, std::snprintf(escape, sizeof escape, "\\u%04x", c));
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

const char* boolean(bool value) { return value ? "true" : "false"; }

std::string object(std::initializer_list<std::pair<const char*, std::string>> fields) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : fields) parts.push_back(text(name) + ": " + value);
  return "{" + join(parts, ", ") + "}";
}

template <class Item, class Write>
std::string array(const std::vector<Item>& items, Write write) {
  std::vector<std::string> parts;
  for (const Item& item : items) parts.push_back(write(item));
  return "[" + join(parts, ", ") + "]";
}

std::string device(const cuda::Device& gpu) {
  return object({{"name", text(gpu.name)},
                 {"capability", text(gpu.capability)},
                 {"total_bytes", std::to_string(gpu.total_bytes)},
                 {"free_bytes", gpu.free_bytes ? std::to_string(*gpu.free_bytes) : "null"},
                 {"problem", text(gpu.problem)}});
}

std::string library(const cuda::LibraryState& state) {
  return object({{"soname", text(state.soname)},
                 {"path", text(state.path)},
                 {"problem", text(state.problem)}});
}

std::string addon(const AddonState& state) {
  return object({{"name", text(state.name)},
                 {"available", boolean(state.problem.empty())},
                 {"problem", text(state.problem)}});
}

std::string report(const Facts& facts) {
  const std::string build = object({{"type", text(kBuild.build_type)},
                                    {"compiler", text(kBuild.compiler)},
                                    {"protobuf", text(kBuild.protobuf)},
                                    {"blas", text(kBuild.blas)},
                                    {"cuda", text(kBuild.cuda ? kBuild.cuda : "")},
                                    {"sass", array(facts.cuda.machine_code, text)},
                                    {"ptx", array(facts.cuda.ptx, text)}});
  const std::string blas = object({{"vendor", text(facts.blas.vendor)},
                                   {"version", text(facts.blas.version)},
                                   {"path", text(facts.blas.path)}});
  const std::string cuda = object({{"available", boolean(facts.cuda.problem.empty())},
                                   {"problem", text(facts.cuda.problem)},
                                   {"driver", text(facts.cuda.driver)},
                                   {"devices", array(facts.cuda.devices, device)},
                                   {"libraries", array(facts.cuda.libraries, library)}});
  return object({{"schema", "1"},
                 {"version", text(kBuild.version)},
                 {"build", build},
                 {"cpu", object({{"threads", std::to_string(facts.threads)}, {"blas", blas}})},
                 {"cuda", cuda},
                 {"addons", array(facts.addons, addon)}}) +
         "\n";
}

}  // namespace json

namespace plain {

std::string line(std::string label, const std::string& value) {
  constexpr size_t kLabelWidth = 20;
  label.resize(std::max(label.size() + 1, kLabelWidth), ' ');
  return "  " + label + value + "\n";
}

std::string mebibytes(uint64_t bytes) { return std::to_string(bytes >> 20) + " MiB"; }

std::string build(const Facts& facts) {
  std::string text = "Build\n" + line("type", kBuild.build_type) +
                     line("compiler", kBuild.compiler) + line("protobuf", kBuild.protobuf) +
                     line("BLAS", kBuild.blas) + line("CUDA", kBuild.cuda ? kBuild.cuda : "none");
  if (!facts.cuda.machine_code.empty()) {
    text += line("machine code", join(facts.cuda.machine_code, " "));
  }
  if (!facts.cuda.ptx.empty()) text += line("PTX", join(facts.cuda.ptx, " "));
  return text;
}

std::string cpu(const Facts& facts) {
  return "CPU\n" + line("threads", std::to_string(facts.threads)) +
         line("loaded BLAS", facts.blas.vendor + " (" + facts.blas.version + ")") +
         line("from", facts.blas.path);
}

std::string device(size_t ordinal, const cuda::Device& gpu) {
  std::string text = gpu.name + ", compute capability " + gpu.capability + ", ";
  if (gpu.free_bytes) text += mebibytes(*gpu.free_bytes) + " free of ";
  text = line("GPU " + std::to_string(ordinal), text + mebibytes(gpu.total_bytes));
  // The first GPU's problem is the section's status.
  return ordinal == 0 || gpu.problem.empty() ? text : text + line("", gpu.problem);
}

std::string cuda(const cuda::Survey& survey) {
  std::string text =
      "CUDA\n" +
      line("status", survey.problem.empty() ? "ready" : "unavailable: " + survey.problem);
  if (!survey.driver.empty()) text += line("driver", "for CUDA " + survey.driver);
  for (size_t i = 0; i < survey.devices.size(); ++i) text += device(i, survey.devices[i]);
  for (const cuda::LibraryState& state : survey.libraries) {
    text += line(state.soname,
                 state.problem.empty() ? "all symbols found in " + state.path : state.problem);
  }
  return text;
}

std::string report(const Facts& facts) {
  std::string text = std::string("forgecore ") + kBuild.version + "\n" + build(facts) + cpu(facts) +
                     cuda(facts.cuda) + "Add-ons\n";
  for (const AddonState& addon : facts.addons) {
    text += line(addon.name, addon.problem.empty() ? "ready" : addon.problem);
  }
  return text;
}

}  // namespace plain
}  // namespace

fc_status fc_info(fc_format format, const char** text) {
  return guarded([&] {
    const char*& result = cleared(text, "text");
    require_enum(format, FC_FORMAT_JSON, "format");
    thread_local std::string report;
    report = format == FC_FORMAT_JSON ? json::report(Facts{}) : plain::report(Facts{});
    result = report.c_str();
  });
}
