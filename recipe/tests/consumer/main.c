/* Multiplies two matrices, on the GPU if this build can serve one. */
#include <forgecore/forgecore.h>
#include <stdio.h>

int main(void) {
  float a_data[] = {1, 2, 3, 4, 5, 6}, b_data[] = {1, 0, -1}, c_data[] = {0, 0};
  fc_context* context = NULL;
  fc_matrix *a = NULL, *b = NULL, *c = NULL;

  const int failed = fc_context_create(FC_BACKEND_AUTO, 0, &context) ||
                     fc_matrix_wrap(FC_FLOAT32, 2, 3, a_data, &a) ||
                     fc_matrix_wrap(FC_FLOAT32, 3, 1, b_data, &b) ||
                     fc_matrix_wrap(FC_FLOAT32, 2, 1, c_data, &c) ||
                     fc_gemm(context, FC_AS_IS, FC_AS_IS, 1, a, b, 0, c);
  if (failed) fprintf(stderr, "%s\n", fc_last_error());
  printf("product: %g %g\n", c_data[0], c_data[1]);

  fc_matrix_destroy(a);
  fc_matrix_destroy(b);
  fc_matrix_destroy(c);
  fc_context_destroy(context);
  return failed || c_data[0] != -2 || c_data[1] != -2;
}
