#include <stdio.h>
#include <string.h>

#include "private.h"

TfLiteInterpreterOptions* TfLiteInterpreterOptionsCreate(void) {
  return TfLiteInterpreterOptionsCopy(&(TfLiteInterpreterOptions){.threads = -1});
}

TfLiteInterpreterOptions* TfLiteInterpreterOptionsCopy(const TfLiteInterpreterOptions* from) {
  if (MISSING(NULL, from)) return NULL;
  TfLiteInterpreterOptions* options = malloc(sizeof *options);
  if (options) *options = *from;
  return options;
}

void TfLiteInterpreterOptionsDelete(TfLiteInterpreterOptions* options) { free(options); }

void TfLiteInterpreterOptionsSetNumThreads(TfLiteInterpreterOptions* options, int32_t threads) {
  if (!MISSING(NULL, options)) options->threads = threads;
}

void TfLiteInterpreterOptionsSetErrorReporter(TfLiteInterpreterOptions* options, SkerryReporter reporter, void* user_data) {
  if (!MISSING(NULL, options)) options->reporter = (Reporter){reporter, user_data};
}

TfLiteStatus TfLiteInterpreterOptionsEnableCancellation(TfLiteInterpreterOptions* options, bool enable) {
  if (MISSING(NULL, options)) return kTfLiteError;
  options->cancellable = enable;
  return kTfLiteOk;
}

void TfLiteInterpreterOptionsSetUseNNAPI(TfLiteInterpreterOptions* options, bool enable) {
  if (!MISSING(NULL, options)) options->wants_nnapi = enable;
}

static void ignore(TfLiteInterpreterOptions* options, const char* thing, const char* name) {
  if (MISSING(NULL, options)) return;
  size_t used = strlen(options->ignored);
  snprintf(options->ignored + used, sizeof options->ignored - used, "%s%s%s", used ? ", " : "", thing, name ? name : "");
}

void skerry_warn_of_ignored(const TfLiteInterpreterOptions* options) {
  TfLiteInterpreterOptions all = *options;
  if (all.wants_nnapi) ignore(&all, "NNAPI", NULL);
  if (*all.ignored) skerry_fail(&all.reporter, "warning: Skerry runs only its own kernels, on the CPU, and ignores: %s", all.ignored);
}

void TfLiteInterpreterOptionsAddDelegate(TfLiteInterpreterOptions* options, TfLiteOpaqueDelegate* delegate) {
  if (MISSING(NULL, options)) return;
  int32_t threads = skerry_delegate_threads(delegate);
  if (threads < 0) ignore(options, delegate ? "a delegate" : "a delegate that is NULL", NULL);
  if (threads > 0) options->delegate_threads = threads;
}

void TfLiteInterpreterOptionsAddOperator(TfLiteInterpreterOptions* options, TfLiteOperator* registration) {
  ignore(options, "an operator", NULL);
}

void TfLiteInterpreterOptionsAddBuiltinOp(TfLiteInterpreterOptions* options, TfLiteBuiltinOperator op, const TfLiteRegistration* registration,
                                          int32_t min_version, int32_t max_version) {
  char code[16];
  snprintf(code, sizeof code, "%d", op);
  ignore(options, "the kernel for builtin ", code);
}

void TfLiteInterpreterOptionsAddCustomOp(TfLiteInterpreterOptions* options, const char* name, const TfLiteRegistration* registration,
                                         int32_t min_version, int32_t max_version) {
  ignore(options, "the custom op ", name);
}

void TfLiteInterpreterOptionsSetOpResolver(TfLiteInterpreterOptions* options,
                                           const TfLiteRegistration* (*find_builtin)(void*, TfLiteBuiltinOperator, int),
                                           const TfLiteRegistration* (*find_custom)(void*, const char*, int), void* user_data) {
  if (find_builtin || find_custom) ignore(options, "an op resolver", NULL);
}

void TfLiteInterpreterOptionsSetTelemetryProfiler(TfLiteInterpreterOptions* options, struct TfLiteTelemetryProfilerStruct* profiler) {
  if (profiler) ignore(options, "a telemetry profiler", NULL);
}
