/* forgecore: matrix operations and feed-forward models on the CPU or a CUDA GPU.
 *
 * - A call that can fail returns an fc_status, and leaves its message in fc_last_error().
 * - Matrices are row-major and contiguous. Each dimension is between 0 and 2^31 - 1.
 * - A call returns when its work is done, on the GPU too.
 * - One thread at a time may use a context and the matrices and models made from it.
 * - Handles may be destroyed in any order. Destroying NULL does nothing.
 */
#ifndef FORGECORE_FORGECORE_H
#define FORGECORE_FORGECORE_H

#include <stdint.h>

#ifdef __cplusplus
#define FC_API extern "C" __attribute__((visibility("default")))
#else
#define FC_API extern __attribute__((visibility("default")))
#endif

/* C lets a caller pass any int as an enum, and the library rejects those that are out of range.
 * In C++, reading such a value is undefined unless the enum has a fixed underlying type. */
#if defined(__cplusplus) && __cplusplus >= 201103L
#define FC_ENUM_BASE : int
#else
#define FC_ENUM_BASE
#endif

/* ---- Errors ---- */

typedef enum fc_status FC_ENUM_BASE {
  FC_OK = 0,
  FC_ERROR_ARGUMENT = 1,    /* a null pointer, a value out of range, mixed element types */
  FC_ERROR_SHAPE = 2,       /* incompatible dimensions */
  FC_ERROR_MEMORY = 3,      /* out of host or GPU memory */
  FC_ERROR_IO = 4,          /* a file cannot be opened, read or written */
  FC_ERROR_FORMAT = 5,      /* corrupt data, or a format version that is too new */
  FC_ERROR_LIMIT = 6,       /* input over a documented size limit */
  FC_ERROR_UNAVAILABLE = 7, /* the GPU, a library or an add-on cannot be used here */
  FC_ERROR_RUNTIME = 8      /* a driver or library call failed */
} fc_status;

/* The message of this thread's last failed call, or "". Valid until its next failure. */
FC_API const char* fc_last_error(void);

/* ---- This build and this machine ---- */

typedef enum fc_backend FC_ENUM_BASE {
  FC_BACKEND_AUTO = 0, /* the GPU if every operation works on it, else the CPU */
  FC_BACKEND_CPU = 1,
  FC_BACKEND_CUDA = 2 /* the GPU or an error, never the CPU */
} fc_backend;

typedef enum fc_format FC_ENUM_BASE { FC_FORMAT_TEXT = 0, FC_FORMAT_JSON = 1 } fc_format;

/* The library's version, such as "1.0.0". */
FC_API const char* fc_version(void);

/* Nonzero if this build includes the back end, whether or not this machine can run it. */
FC_API int fc_has_backend(fc_backend backend);

/* Describes the build, the BLAS that is loaded, the GPUs and the add-ons. It loads the driver,
 * the CUDA libraries and the add-ons to do so. *text is valid until this thread's next fc_info. */
FC_API fc_status fc_info(fc_format format, const char** text);

/* ---- Contexts: where the work runs ---- */

typedef struct fc_context fc_context;

/* `device` is an index into the GPUs that fc_info lists. The CPU ignores it.
 * FC_BACKEND_AUTO tries cuBLAS, cuSPARSE and cuRAND here; FC_BACKEND_CUDA loads each on first use.
 */
FC_API fc_status fc_context_create(fc_backend backend, int device, fc_context** context);
FC_API void fc_context_destroy(fc_context* context);

/* FC_BACKEND_CPU or FC_BACKEND_CUDA. */
FC_API fc_backend fc_context_backend(const fc_context* context);

/* Why a CUDA build chose the CPU for FC_BACKEND_AUTO, and what to install; otherwise "". */
FC_API const char* fc_context_fallback_reason(const fc_context* context);

/* ---- Matrices ---- */

typedef enum fc_dtype FC_ENUM_BASE { FC_FLOAT32 = 0, FC_FLOAT64 = 1 } fc_dtype;

typedef struct fc_matrix fc_matrix;
typedef struct fc_csr fc_csr;

/* Wraps the caller's memory, which is not copied and must outlive the handle. Any context
 * accepts such a matrix; a GPU context copies it to the GPU and back in each call. */
FC_API fc_status fc_matrix_wrap(fc_dtype dtype, int64_t rows, int64_t cols, void* data,
                                fc_matrix** matrix);

/* Allocates a matrix of zeros in the context's own memory, for use with that context. */
FC_API fc_status fc_matrix_create(fc_context* context, fc_dtype dtype, int64_t rows, int64_t cols,
                                  fc_matrix** matrix);

/* Copies between two matrices of one shape and type, in host or GPU memory. They may overlap. */
FC_API fc_status fc_matrix_copy(const fc_matrix* from, fc_matrix* to);
FC_API void fc_matrix_destroy(fc_matrix* matrix);

/* Validates and wraps the caller's compressed sparse row arrays, which are not copied and must stay
 * unchanged. `row_offsets` has rows + 1 entries; `columns` and `values` have `nonzeros`.
 * A row may list its columns in any order, and entries that repeat a column are added up. */
FC_API fc_status fc_csr_wrap(fc_dtype dtype, int64_t rows, int64_t cols, int64_t nonzeros,
                             const int32_t* row_offsets, const int32_t* columns, const void* values,
                             fc_csr** matrix);
FC_API void fc_csr_destroy(fc_csr* matrix);

/* ---- Operations. Operands share one element type, and an output overlaps no input. ---- */

typedef enum fc_transpose FC_ENUM_BASE { FC_AS_IS = 0, FC_TRANSPOSED = 1 } fc_transpose;

typedef enum fc_distribution FC_ENUM_BASE {
  FC_UNIFORM = 0, /* on (0, 1] */
  FC_NORMAL = 1   /* mean 0, standard deviation 1 */
} fc_distribution;

typedef enum fc_activation FC_ENUM_BASE {
  FC_IDENTITY = 0,
  FC_RELU = 1,
  FC_SIGMOID = 2,
  FC_TANH = 3,
  FC_SOFTMAX = 4 /* over each row */
} fc_activation;

/* c = alpha * op(a) * op(b) + beta * c. With beta 0, c is not read. */
FC_API fc_status fc_gemm(fc_context* context, fc_transpose op_a, fc_transpose op_b, double alpha,
                         const fc_matrix* a, const fc_matrix* b, double beta, fc_matrix* c);

/* c = a * b, for sparse a. All three of a's arrays are inputs, which c must not overlap. */
FC_API fc_status fc_spmm(fc_context* context, const fc_csr* a, const fc_matrix* b, fc_matrix* c);

/* Fills x. A seed is reproducible on one back end; the CPU and the GPU give different numbers. */
FC_API fc_status fc_random(fc_context* context, fc_distribution distribution, uint64_t seed,
                           fc_matrix* x);

/* x = activation(x + bias), where bias is one row that is added to each row of x. */
FC_API fc_status fc_bias_activation(fc_context* context, const fc_matrix* bias,
                                    fc_activation activation, fc_matrix* x);

/* Replaces each row of x by its softmax. */
FC_API fc_status fc_softmax(fc_context* context, fc_matrix* x);

/* ---- Feed-forward models. The weights live in the context's own memory. ---- */

typedef struct fc_model fc_model;

FC_API fc_status fc_model_create(fc_context* context, fc_dtype dtype, fc_model** model);
FC_API fc_status fc_model_load(fc_context* context, const char* path, fc_model** model);
FC_API void fc_model_destroy(fc_model* model);

/* Appends y = activation(x * weights + bias), copying weights (inputs x outputs) and bias
 * (1 x outputs). */
FC_API fc_status fc_model_add_layer(fc_model* model, const fc_matrix* weights,
                                    const fc_matrix* bias, fc_activation activation);

/* Replaces `path` atomically: a failure leaves an existing file unchanged. */
FC_API fc_status fc_model_save(const fc_model* model, const char* path);

/* The element type, and the width of an input and of an output row (0 without layers). */
FC_API fc_status fc_model_signature(const fc_model* model, fc_dtype* dtype, int64_t* inputs,
                                    int64_t* outputs);

/* Evaluates one sample per row. Between layers the data stays in the context's memory. */
FC_API fc_status fc_model_eval(const fc_model* model, const fc_matrix* input, fc_matrix* output);

#endif
