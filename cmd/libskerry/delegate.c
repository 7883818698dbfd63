#include "_cgo_export.h"

typedef struct {
  TfLiteDelegate delegate;
  int32_t threads;
} XnnpackDelegate;

static char xnnpack_mark; /* Its address tells this library's delegates from others. */

TfLiteXNNPackDelegateOptions TfLiteXNNPackDelegateOptionsDefault(void) {
  return (TfLiteXNNPackDelegateOptions){.flags = TFLITE_XNNPACK_DELEGATE_FLAG_QS8 | TFLITE_XNNPACK_DELEGATE_FLAG_QU8};
}

TfLiteDelegate* TfLiteXNNPackDelegateCreate(const TfLiteXNNPackDelegateOptions* options) {
  XnnpackDelegate* made = malloc(sizeof *made);
  if (made) *made = (XnnpackDelegate){{.data_ = &xnnpack_mark}, options && options->num_threads > 0 ? options->num_threads : 0};
  return (TfLiteDelegate*)made;
}

void TfLiteXNNPackDelegateDelete(TfLiteDelegate* delegate) { free(delegate); }

int32_t skerry_delegate_threads(const TfLiteDelegate* delegate) {
  return delegate && delegate->data_ == &xnnpack_mark ? ((const XnnpackDelegate*)delegate)->threads : -1;
}

TfLiteStatus TfLiteInterpreterModifyGraphWithDelegate(const TfLiteInterpreter* interpreter, TfLiteDelegate* delegate) {
  if (MISSING(NULL, interpreter)) return kTfLiteError;
  int32_t threads = skerry_delegate_threads(delegate);
  if (threads < 0) {
    skerry_fail(&interpreter->reporter, "Skerry cannot apply a delegate; the interpreter still runs, on the CPU");
    return kTfLiteDelegateError;
  }
  return threads ? CALL_GO(&interpreter->reporter, skerrySetThreads(interpreter->handle, threads)) : kTfLiteOk;
}

TfLiteStatus TfLiteInterpreterSetBufferHandle(TfLiteInterpreter* interpreter, TfLiteTensor* tensor, TfLiteBufferHandle handle,
                                              TfLiteOpaqueDelegate* delegate) {
  if (MISSING(NULL, interpreter)) return kTfLiteError;
  return skerry_fail(&interpreter->reporter, "Skerry cannot use a delegate's buffer: copy the data, or give the tensor a custom allocation");
}

TfLiteStatus TfLiteInterpreterEnsureTensorDataIsReadable(TfLiteInterpreter* interpreter, int index) {
  if (MISSING(NULL, interpreter)) return kTfLiteError;
  return TfLiteInterpreterGetTensor(interpreter, index) ? kTfLiteOk : skerry_fail(&interpreter->reporter, "there is no tensor %d", index);
}

TfLiteStatus TfLiteInterpreterGetBufferHandle(TfLiteInterpreter* interpreter, int index, TfLiteBufferHandle* handle,
                                              TfLiteOpaqueDelegate** delegate) {
  if (handle) *handle = kTfLiteNullBufferHandle;
  if (delegate) *delegate = NULL;
  return TfLiteInterpreterEnsureTensorDataIsReadable(interpreter, index);
}

/* With no delegate to fail or to hold an output, either setting of these two is already met. */
void TfLiteInterpreterOptionsSetEnableDelegateFallback(TfLiteInterpreterOptions* options, bool enable) {}
void TfLiteSetAllowBufferHandleOutput(const TfLiteInterpreter* interpreter, bool allow) {}
