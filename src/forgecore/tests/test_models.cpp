// The model file: its bytes are fixed, and no damage to them gets past the loader.
#include <sys/resource.h>
#include <unistd.h>
#include <zlib.h>

#include <csignal>
#include <fstream>
#include <iterator>
#include <random>

#include "expect.hpp"

using cli::Array;
using std::string;

namespace {

constexpr char kPath[] = "test_models.pb";

// ---- Protobuf's wire format, written without the code under test ----

string varint(uint64_t value) {
  return value < 128 ? string(1, value) : string(1, value | 128) + varint(value >> 7);
}
string number(int field, uint64_t value) { return varint(field << 3) + varint(value); }
string bytes(int field, const string& value) {
  return varint(field << 3 | 2) + varint(value.size()) + value;
}
template <class T>
string raw(const std::vector<T>& values) {
  return string(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

string layer(uint32_t inputs, uint32_t outputs, int activation, const std::vector<float>& weights,
             const std::vector<float>& bias) {
  return bytes(2, number(1, inputs) + number(2, outputs) + number(3, activation) +
                      bytes(4, raw(weights)) + bytes(5, raw(bias)));
}

string sealed(const string& network, int version = 1) {
  const uint32_t crc = crc32(0, reinterpret_cast<const Bytef*>(network.data()), network.size());
  return number(1, version) + bytes(2, network) + varint(3 << 3 | 5) + raw<uint32_t>({crc});
}

const string kNetwork =
    layer(2, 2, FC_RELU, {1, 2, 3, -4}, {0.5, 0}) + layer(2, 1, FC_RELU, {2, 1}, {1});

// ---- Files ----

void write(const string& content) { std::ofstream(kPath, std::ios::binary) << content; }

string read() {
  std::ifstream file(kPath, std::ios::binary);
  return string(std::istreambuf_iterator<char>(file), {});
}

fc_status load_path(const char* path) {
  fc_model* model = nullptr;
  const fc_status status = fc_model_load(test::open(FC_BACKEND_CPU).get(), path, &model);
  EXPECT((status == FC_OK) == (model != nullptr));
  fc_model_destroy(model);
  return status;
}

fc_status load(const string& content) {
  write(content);
  return load_path(kPath);
}

cli::Handle<fc_model> good_model() {
  write(sealed(kNetwork));
  return cli::make<fc_model>(fc_model_load, test::open(FC_BACKEND_CPU).get(), kPath);
}

// ---- Tests ----

void version_1_keeps_its_meaning_and_its_bytes() {
  const auto model = good_model();
  Array input(FC_FLOAT32, 1, 2), output(FC_FLOAT32, 1, 1);
  input.set(0, 1);
  input.set(1, 1);
  cli::check(fc_model_eval(model.get(), input.handle(), output.handle()));
  EXPECT(output[0] == 10);
  write("");
  cli::check(fc_model_save(model.get(), kPath));
  EXPECT(read() == sealed(kNetwork));
}

void every_cut_and_every_flipped_bit_is_refused() {
  const string good = sealed(kNetwork);
  for (size_t size = 0; size < good.size(); ++size) {
    EXPECT_ERROR(load(good.substr(0, size)), FC_ERROR_FORMAT, kPath);
  }
  for (size_t bit = 0; bit < 8 * good.size(); ++bit) {
    string flipped = good;
    flipped[bit / 8] ^= 1 << bit % 8;
    EXPECT_ERROR(load(flipped), FC_ERROR_FORMAT, kPath);
  }
}

void a_right_checksum_does_not_excuse_a_wrong_network() {
  const auto refused = [](const string& network, const char* words) {
    EXPECT_ERROR(load(sealed(network)), FC_ERROR_FORMAT, words);
  };
  refused("", "no layers");
  refused("\xff", "does not parse");
  refused(number(1, 9) + kNetwork, "element type");
  refused(number(1, FC_FLOAT64) + kNetwork, "layer 1 has the wrong number of weights");
  refused(layer(0, 1, 0, {}, {1}), "layer 1 is empty");
  refused(layer(1, 1, 99, {1}, {1}), "unknown activation");
  refused(layer(1, 1, 0, {1}, {1, 2}), "bias");
  refused(layer(1u << 31, 1u << 31, 0, {}, {}), "wrong number of weights");
  refused(kNetwork + layer(2, 1, 0, {1, 1}, {1}), "layer 3 does not take the width");
  EXPECT_ERROR(load(sealed(kNetwork, 2)), FC_ERROR_FORMAT, "format version 2");

  std::mt19937 random(0);
  for (int round = 0; round < 2000; ++round) {
    string network = kNetwork;
    for (int i = 0; i < 3; ++i) network[random() % network.size()] = random();
    const fc_status status = load(sealed(network));
    EXPECT(status == FC_OK || status == FC_ERROR_FORMAT);
  }
}

void unreadable_files_are_named() {
  EXPECT_ERROR(load_path("absent.pb"), FC_ERROR_IO, "cannot read absent.pb");
  EXPECT_ERROR(load_path("."), FC_ERROR_IO, "not a regular file");
  EXPECT(truncate(kPath, 1LL << 31) == 0);
  EXPECT_ERROR(load_path(kPath), FC_ERROR_LIMIT, "larger than");
}

void a_failed_save_leaves_the_earlier_file() {
  const auto model = good_model();
  write("earlier");
  rlimit limit;
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit full_disk{10, limit.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full_disk);
  const fc_status status = fc_model_save(model.get(), kPath);
  setrlimit(RLIMIT_FSIZE, &limit);
  EXPECT_ERROR(status, FC_ERROR_IO, "cannot write test_models.pb");
  EXPECT(read() == "earlier");
  EXPECT_ERROR(fc_model_save(model.get(), "absent/model.pb"), FC_ERROR_IO, "absent/model.pb");
}

void wrong_shapes_are_refused() {
  const auto model = good_model();
  const Array one(FC_FLOAT32, 1, 1), pair(FC_FLOAT32, 1, 2), column(FC_FLOAT32, 2, 1);
  EXPECT_ERROR(fc_model_eval(model.get(), column.handle(), one.handle()), FC_ERROR_SHAPE,
               "the input is 2 x 1 but must be 2 x 2");
  EXPECT_ERROR(fc_model_eval(model.get(), pair.handle(), column.handle()), FC_ERROR_SHAPE,
               "the output is 2 x 1 but must be 1 x 1");
  EXPECT_ERROR(fc_model_add_layer(model.get(), column.handle(), one.handle(), FC_RELU),
               FC_ERROR_SHAPE, "must be 1 x 1");
  const auto empty =
      cli::make<fc_model>(fc_model_create, test::open(FC_BACKEND_CPU).get(), FC_FLOAT32);
  EXPECT_ERROR(fc_model_eval(empty.get(), pair.handle(), one.handle()), FC_ERROR_ARGUMENT,
               "no layers");
  EXPECT_ERROR(fc_model_save(empty.get(), kPath), FC_ERROR_ARGUMENT, "no layers");
}

}  // namespace

int main() {
  version_1_keeps_its_meaning_and_its_bytes();
  every_cut_and_every_flipped_bit_is_refused();
  a_right_checksum_does_not_excuse_a_wrong_network();
  unreadable_files_are_named();
  a_failed_save_leaves_the_earlier_file();
  wrong_shapes_are_refused();
  write(sealed(kNetwork));  // for test_command.sh
  return test::exit_status;
}
