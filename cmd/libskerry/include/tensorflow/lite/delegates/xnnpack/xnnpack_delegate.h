/* Programs add XNNPACK's delegate to get fast kernels for the CPU, which Skerry always uses.
 * Only its number of threads has an effect. */
#ifndef SKERRY_XNNPACK_DELEGATE_H
#define SKERRY_XNNPACK_DELEGATE_H

#include "../../c/common.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TFLITE_XNNPACK_DELEGATE_FLAG_QS8 1
#define TFLITE_XNNPACK_DELEGATE_FLAG_QU8 2
#define TFLITE_XNNPACK_DELEGATE_FLAG_FORCE_FP16 4

typedef struct TfLiteXNNPackDelegateOptions {
  int32_t num_threads; /* If it is positive, it overrides that of the interpreter's options. */
  uint32_t flags;
  struct TfLiteXNNPackDelegateWeightsCache* weights_cache;
  bool handle_variable_ops;
  const char* weight_cache_file_path;
} TfLiteXNNPackDelegateOptions;

TFL_CAPI_EXPORT TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault(void);
TFL_CAPI_EXPORT TfLiteDelegate* TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions* options);
TFL_CAPI_EXPORT void TfLiteXNNPackDelegateDelete(TfLiteDelegate* delegate);

#ifdef __cplusplus
}
#endif
#endif
