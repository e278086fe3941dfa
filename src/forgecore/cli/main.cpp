// The forgecore command: arguments, dispatch, and the one place where failures become exit codes.
#include <algorithm>
#include <charconv>
#include <cstdio>
#include <string_view>

#include "commands.hpp"

namespace cli {
namespace {

constexpr char kUsage[] = R"(Usage: forgecore COMMAND [OPTIONS]

  info [--json]          the build, the loaded BLAS, the GPUs and the add-ons
  selftest               check each operation on each usable back end
  eval MODEL [INPUT]     evaluate rows of numbers from INPUT, or from standard input
  bench [--size N]       time the operations on N x N matrices (default 1024)

Options of selftest, eval and bench:
  --backend auto|cpu|cuda   with cuda, a GPU that cannot be used is an error (default auto)
  --device N                which GPU, as numbered by info (default 0)

forgecore --version prints the version.
Exit status: 0 fine, 1 a check or an operation failed, 2 bad usage or bad input.
)";

using Words = std::vector<std::string>;

struct Command {
  std::string_view name;
  Exit (*run)(const Options&);
  std::vector<std::string_view> options;
  size_t max_paths;
};

Failure usage_error(const std::string& message) {
  return Failure(FC_ERROR_ARGUMENT, message + "; see forgecore --help");
}

Exit info(const Options& options) {
  const char* text = nullptr;
  check(fc_info(options.json ? FC_FORMAT_JSON : FC_FORMAT_TEXT, &text));
  std::fputs(text, stdout);
  return kFine;
}

const Command kCommands[] = {
    {"info", info, {"--json"}, 0},
    {"selftest", selftest, {"--backend", "--device"}, 0},
    {"eval", eval, {"--backend", "--device"}, 2},
    {"bench", bench, {"--backend", "--device", "--size"}, 0},
};

fc_backend parse_backend(const std::string& text) {
  if (text == "auto") return FC_BACKEND_AUTO;
  if (text == "cpu") return FC_BACKEND_CPU;
  if (text == "cuda") return FC_BACKEND_CUDA;
  throw usage_error("--backend is auto, cpu or cuda, not '" + text + "'");
}

int parse_number(const std::string& option, const std::string& text, int least) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || *end != '\0' || value < least) {
    throw usage_error(option + " is a whole number from " + std::to_string(least) + " on, not '" +
                      text + "'");
  }
  return value;
}

void set_option(Options& options, const std::string& name, const std::string& value) {
  if (name == "--backend") options.backend = parse_backend(value);
  if (name == "--device") options.device = parse_number(name, value, 0);
  if (name == "--size") options.size = parse_number(name, value, 1);
}

Options parse_options(const Command& command, const Words& words) {
  Options options;
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string& word = words[i];
    const std::string name = word.substr(0, word.find('='));
    if (word.size() < 2 || word[0] != '-') {
      if (options.paths.size() == command.max_paths) throw usage_error("unexpected '" + word + "'");
      options.paths.push_back(word);
    } else if (std::count(command.options.begin(), command.options.end(), name) == 0) {
      throw usage_error(words[0] + " has no option " + name);
    } else if (name == "--json") {
      if (name != word) throw usage_error("--json takes no value");
      options.json = true;
    } else if (name != word) {
      set_option(options, name, word.substr(name.size() + 1));
    } else if (++i < words.size()) {
      set_option(options, name, words[i]);
    } else {
      throw usage_error(name + " needs a value");
    }
  }
  return options;
}

Exit run(const Words& words) {
  if (words.empty()) throw usage_error("no command given");
  for (const std::string& word : words) {
    if (word != "--help" && word != "-h") continue;
    std::fputs(kUsage, stdout);
    return kFine;
  }
  if (words[0] == "--version") {
    std::printf("forgecore %s\n", fc_version());
    return kFine;
  }
  for (const Command& command : kCommands) {
    if (command.name == words[0]) return command.run(parse_options(command, words));
  }
  throw usage_error("unknown command '" + words[0] + "'");
}

Exit exit_for(fc_status status) {
  const bool ours =
      status == FC_ERROR_MEMORY || status == FC_ERROR_UNAVAILABLE || status == FC_ERROR_RUNTIME;
  return ours ? kFailed : kBadInput;
}

Exit complain(const char* message, Exit code) {
  std::fprintf(stderr, "forgecore: %s\n", message);
  return code;
}

}  // namespace

Handle<fc_context> open_context(const Options& options) {
  Handle<fc_context> context = make<fc_context>(fc_context_create, options.backend, options.device);
  const char* reason = fc_context_fallback_reason(context.get());
  if (*reason) std::fprintf(stderr, "forgecore: using the CPU: %s\n", reason);
  return context;
}

}  // namespace cli

int main(int argc, char** argv) {
  using namespace cli;
  try {
    const Exit code = run(Words(argv + 1, argv + argc));
    const bool written = std::fflush(stdout) == 0 && !std::ferror(stdout);
    return written ? code : complain("cannot write to standard output", kFailed);
  } catch (const Failure& failure) {
    return complain(failure.what(), exit_for(failure.status));
  } catch (const std::bad_alloc&) {
    return complain("out of memory", kFailed);
  } catch (const std::exception& error) {
    return complain(error.what(), kFailed);
  }
}
