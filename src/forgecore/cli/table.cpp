#include "table.hpp"

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <optional>
#include <string_view>

#include "handles.hpp"

namespace cli {
namespace {

using Fields = std::vector<std::string_view>;

std::string read_all(FILE* file, const std::string& name) {
  std::string text;
  char block[1 << 16];
  while (const size_t count = file ? std::fread(block, 1, sizeof block, file) : 0) {
    text.append(block, count);
  }
  if (!file || std::ferror(file)) {
    throw Failure(FC_ERROR_IO, "cannot read " + name + ": " + std::strerror(errno));
  }
  return text;
}

std::string read_text(const std::string& path, const std::string& name) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(
      path == "-" ? nullptr : std::fopen(path.c_str(), "rb"), std::fclose);
  const std::string text = read_all(path == "-" ? stdin : file.get(), name);
  if (text.find('\0') != std::string::npos) {
    throw Failure(FC_ERROR_FORMAT, name + " is UTF-16 or binary; save it as UTF-8 text");
  }
  const std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.compare(0, mark.size(), mark) == 0 ? mark.size() : 0);
}

std::string_view trim(std::string_view text, std::string_view junk) {
  text.remove_prefix(std::min(text.find_first_not_of(junk), text.size()));
  return text.substr(0, text.find_last_not_of(junk) + 1);
}

// Removes and returns the first line, which may end in LF, CRLF or CR.
std::string_view take_line(std::string_view& text) {
  const size_t end = std::min(text.find_first_of("\r\n"), text.size());
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(end + (text.substr(end, 2) == "\r\n" ? 2 : 1), text.size()));
  return line;
}

// One kind of separator a line, commas late: a decimal comma must not split a number in two.
char separator_of(std::string_view line) {
  for (const char separator : {';', '\t', ','}) {
    if (line.find(separator) != std::string_view::npos) return separator;
  }
  return ' ';
}

// A comment starts with "# ". Without the space it may be a spreadsheet's error, such as #N/A.
std::string_view without_comment(std::string_view line) {
  line = line.substr(0, line == "#" ? 0 : line.find("# "));
  return line.substr(0, line.find_last_not_of(" \t") + 1);
}

Fields split(std::string_view line) {
  const char separator = separator_of(line);
  Fields fields;
  while (!line.empty()) {
    const size_t end = std::min(line.find(separator), line.size());
    const std::string_view field = trim(line.substr(0, end), " \t\"");
    if (separator != ' ' || !field.empty()) fields.push_back(field);
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

std::optional<double> parse_number(std::string_view text) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// What R, pandas and databases write where a number is missing.
bool is_missing(std::string_view field) {
  const Fields words = {"NA", "N/A", "n/a", "None", "NULL", "null"};
  return std::find(words.begin(), words.end(), field) != words.end();
}

// Names start with a letter. Anything else could be a misspelt number, which must not be dropped.
bool is_header(const Fields& fields) {
  return std::all_of(fields.begin(), fields.end(), [](std::string_view field) {
    const unsigned char first = field.empty() ? 0 : field[0];
    return (std::isalpha(first) || first == '_') && !parse_number(field) && !is_missing(field);
  });
}

void append_row(const Fields& fields, int64_t cols, const std::string& place,
                std::vector<double>& values) {
  for (const std::string_view field : fields) {
    const std::optional<double> value = parse_number(field);
    if (!value) {
      throw Failure(FC_ERROR_FORMAT, place + ": '" + std::string(field.substr(0, 40)) +
                                         "' is not a number such as -1234.5 or 1e-3");
    }
    values.push_back(*value);
  }
  if (static_cast<int64_t>(fields.size()) != cols) {
    throw Failure(FC_ERROR_SHAPE, place + ": the model takes " + std::to_string(cols) +
                                      " numbers, not " + std::to_string(fields.size()));
  }
}

}  // namespace

std::vector<double> read_table(const std::string& path, int64_t cols) {
  const std::string name = path == "-" ? "standard input" : path;
  const std::string text = read_text(path, name);
  std::vector<double> values;
  std::string_view rest = text;
  for (int64_t number = 1; !rest.empty(); ++number) {
    const Fields fields = split(without_comment(take_line(rest)));
    if (fields.empty()) continue;
    const std::string place = name + ", line " + std::to_string(number);
    if (values.empty() && is_header(fields)) {
      std::fprintf(stderr, "forgecore: %s: taken for a header; columns count by position\n",
                   place.c_str());
    } else {
      append_row(fields, cols, place, values);
    }
  }
  if (values.empty()) throw Failure(FC_ERROR_FORMAT, name + " has no rows of numbers");
  return values;
}

}  // namespace cli
