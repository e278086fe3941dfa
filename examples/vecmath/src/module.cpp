#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>

#include "axpy.h"

namespace nb = nanobind;

template <typename T>
using Vector = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

NB_MODULE(_native, module) {
  module.def("device", device);
  module.def("axpy", [](float a, Vector<const float> x, Vector<float> y) {
    if (x.size() != y.size()) throw nb::value_error("x and y differ in length");
    axpy(a, x.data(), y.data(), x.size());
  });
}
