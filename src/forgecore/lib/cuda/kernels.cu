// Our own kernels. NVRTC 10.0 compiles this file too, so it includes nothing, keeps to C++11 and
// needs no more than compute capability 3.0.

typedef long long Index;

// The values of fc_activation.
enum { kRelu = 1, kSigmoid = 2, kTanh = 3 };
enum { kMaxThreads = 256 };

template <class T>
__device__ T activate(T v, int activation) {
  if (activation == kRelu) return v < 0 ? T(0) : v;
  if (activation == kSigmoid) return 1 / (1 + exp(-v));
  if (activation == kTanh) return tanh(v);
  return v;
}

template <class T>
__device__ void bias_activation(T* x, const T* bias, Index size, Index cols, int activation) {
  const Index stride = Index(gridDim.x) * blockDim.x;
  for (Index i = Index(blockIdx.x) * blockDim.x + threadIdx.x; i < size; i += stride) {
    x[i] = activate(x[i] + bias[i % cols], activation);
  }
}

struct Larger {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a < b ? b : a;
  }
};

struct Sum {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};

// Combines one value from each thread and gives every thread the result. blockDim.x is a power
// of two.
template <class T, class Combine>
__device__ T reduce_block(T value, Combine combine) {
  __shared__ T partial[kMaxThreads];
  partial[threadIdx.x] = value;
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    if (threadIdx.x < half) {
      partial[threadIdx.x] = combine(partial[threadIdx.x], partial[threadIdx.x + half]);
    }
    __syncthreads();
  }
  const T result = partial[0];
  __syncthreads();  // nobody may start the next row before all have read this
  return result;
}

// One block works on one row at a time.
template <class T>
__device__ void softmax(T* x, Index rows, Index cols) {
  for (Index row = blockIdx.x; row < rows; row += gridDim.x) {
    T* values = x + row * cols;
    T largest = values[0];
    for (Index i = threadIdx.x; i < cols; i += blockDim.x) largest = Larger()(largest, values[i]);
    largest = reduce_block(largest, Larger());

    T sum = 0;
    for (Index i = threadIdx.x; i < cols; i += blockDim.x) {
      values[i] = exp(values[i] - largest);
      sum += values[i];
    }
    sum = reduce_block(sum, Sum());
    for (Index i = threadIdx.x; i < cols; i += blockDim.x) values[i] /= sum;
  }
}

extern "C" {

__global__ void bias_activation_f32(float* x, const float* bias, Index size, Index cols,
                                    int activation) {
  bias_activation(x, bias, size, cols, activation);
}

__global__ void bias_activation_f64(double* x, const double* bias, Index size, Index cols,
                                    int activation) {
  bias_activation(x, bias, size, cols, activation);
}

__global__ void softmax_f32(float* x, Index rows, Index cols) { softmax(x, rows, cols); }

__global__ void softmax_f64(double* x, Index rows, Index cols) { softmax(x, rows, cols); }

}  // extern "C"
