/* What the tests of libskerry's behaviour share. They run in cmd/libskerry/testdata, whose models c_api_models.py writes. */
#ifndef EXPECT_H
#define EXPECT_H

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/lite/c/c_api_experimental.h"
#include "tensorflow/lite/c/c_api_opaque.h"
#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

static _Atomic int checks, failures;
static _Thread_local char reported[4096]; /* Since the last check of a report. */

static inline void expect(bool holds, const char* file, int line, const char* claim) {
  checks++;
  if (holds) return;
  failures++;
  fprintf(stderr, "%s:%d: expected %s\n  reported: %s\n", file, line, claim, reported);
}

static inline int verdict(void) {
  printf("%d checks, %d failed\n", checks, failures);
  return failures > 0;
}

#define EXPECT(claim) expect(claim, __FILE__, __LINE__, #claim)
#define OK(call) EXPECT((call) == kTfLiteOk)
/* The claim holds, and the reporter was meanwhile told something with those words. */
#define REPORTS(claim, words) (*reported = 0, EXPECT((claim) && *reported && strstr(reported, words)), *reported = 0)

/* An array and its bytes, as two arguments. */
#define VALUES(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__})
/* Sizes and their count, as two arguments. */
#define SHAPE(...) (int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__}) / sizeof(int)

static inline bool is(const TfLiteIntArray* array, const int* values, int count) { return TfLiteIntArrayEqualsArray(array, count, values); }

static inline bool holds(const TfLiteTensor* tensor, const void* values, size_t size) {
  return TfLiteTensorByteSize(tensor) == size && TfLiteTensorData(tensor) && !memcmp(TfLiteTensorData(tensor), values, size);
}

static inline bool has_string(const TfLiteTensor* tensor, int index, const char* want, int length) {
  const char* text;
  int found;
  return !TfLiteOpaqueTensorGetString((const TfLiteOpaqueTensor*)tensor, index, &text, &found) && found == length && !memcmp(text, want, length);
}

static inline void record(void* user_data, const char* format, va_list args) {
  EXPECT(user_data == &checks);
  size_t used = strlen(reported);
  vsnprintf(reported + used, sizeof reported - used, format, args);
}

static inline TfLiteModel* open_model(const char* path) { return TfLiteModelCreateFromFileWithErrorReporter(path, record, (void*)&checks); }

static inline TfLiteInterpreterOptions* new_options(void) {
  TfLiteInterpreterOptions* options = TfLiteInterpreterOptionsCreate();
  TfLiteInterpreterOptionsSetErrorReporter(options, record, (void*)&checks);
  return options;
}

/* It deletes both, which the interpreter must outlive. */
static inline TfLiteInterpreter* interpreter_of(TfLiteModel* model, TfLiteInterpreterOptions* options) {
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, options);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteModelDelete(model);
  return interpreter;
}

static inline TfLiteInterpreter* open_interpreter(const char* path) { return interpreter_of(open_model(path), new_options()); }

static inline TfLiteSignatureRunner* allocated_runner(TfLiteInterpreter* interpreter, const char* key) {
  TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(interpreter, key);
  OK(TfLiteSignatureRunnerAllocateTensors(runner));
  return runner;
}

static inline TfLiteStatus feed(TfLiteSignatureRunner* runner, const char* name, const void* values, size_t size) {
  return TfLiteTensorCopyFromBuffer(TfLiteSignatureRunnerGetInputTensor(runner, name), values, size);
}

/* Invokes a runner, and returns one of its outputs. */
static inline const TfLiteTensor* fetch(TfLiteSignatureRunner* runner, const char* name) {
  OK(TfLiteSignatureRunnerInvoke(runner));
  return TfLiteSignatureRunnerGetOutputTensor(runner, name);
}

#endif
