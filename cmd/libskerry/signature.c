#include <stdio.h>
#include <string.h>

#include "_cgo_export.h"

struct TfLiteSignatureRunner {
  TfLiteInterpreter* interpreter;
  int entry;
  Ports inputs, outputs;
};

static const Entry* signatures(const TfLiteInterpreter* interpreter) { return interpreter->directory->entries + kFirstSignature; }

int32_t TfLiteInterpreterGetSignatureCount(const TfLiteInterpreter* interpreter) {
  return MISSING(NULL, interpreter) ? 0 : interpreter->directory->signature_count;
}

const char* TfLiteInterpreterGetSignatureKey(const TfLiteInterpreter* interpreter, int32_t signature) {
  if (MISSING(NULL, interpreter)) return NULL;
  if (!skerry_within(&interpreter->reporter, "signature", signature, interpreter->directory->signature_count)) return NULL;
  return signatures(interpreter)[signature].key;
}

/* The names that a search has passed, for its error. */
typedef struct {
  char text[512];
} Passed;

static bool matches(const char* key, const char* wanted, Passed* passed) {
  if (!strcmp(key, wanted)) return true;
  size_t used = strlen(passed->text);
  snprintf(passed->text + used, sizeof passed->text - used, "%s\"%s\"", used ? ", " : "", key);
  return false;
}

static void report_absent(const Reporter* reporter, const char* thing, const char* wanted, const Passed* passed) {
  skerry_fail(reporter, "there is no %s \"%.200s\"; there are %s", thing, wanted, *passed->text ? passed->text : "none");
}

static TfLiteSignatureRunner* new_runner(const TfLiteInterpreter* interpreter, int place) {
  const Entry* entry = &interpreter->directory->entries[place];
  TfLiteSignatureRunner* runner = malloc(sizeof *runner);
  if (runner) *runner = (TfLiteSignatureRunner){(TfLiteInterpreter*)interpreter, place, entry->inputs, entry->outputs};
  return runner;
}

TfLiteSignatureRunner* TfLiteInterpreterGetSignatureRunner(const TfLiteInterpreter* interpreter, const char* key) {
  if (MISSING(NULL, interpreter)) return NULL;
  if (!key) return new_runner(interpreter, kKeylessEntry);
  Passed passed = {""};
  for (int i = 0; i < interpreter->directory->signature_count; i++) {
    if (matches(signatures(interpreter)[i].key, key, &passed)) return new_runner(interpreter, kFirstSignature + i);
  }
  report_absent(&interpreter->reporter, "signature", key, &passed);
  return NULL;
}

void TfLiteSignatureRunnerDelete(TfLiteSignatureRunner* runner) { free(runner); }

size_t TfLiteSignatureRunnerGetInputCount(const TfLiteSignatureRunner* runner) { return MISSING(NULL, runner) ? 0 : runner->inputs.count; }
size_t TfLiteSignatureRunnerGetOutputCount(const TfLiteSignatureRunner* runner) { return MISSING(NULL, runner) ? 0 : runner->outputs.count; }

static const char* key_at(const TfLiteSignatureRunner* runner, const char* thing, const Ports* ports, int32_t index) {
  return skerry_within(&runner->interpreter->reporter, thing, index, ports->count) ? ports->keys[index] : NULL;
}

const char* TfLiteSignatureRunnerGetInputName(const TfLiteSignatureRunner* runner, int32_t input) {
  return MISSING(NULL, runner) ? NULL : key_at(runner, "input", &runner->inputs, input);
}

const char* TfLiteSignatureRunnerGetOutputName(const TfLiteSignatureRunner* runner, int32_t output) {
  return MISSING(NULL, runner) ? NULL : key_at(runner, "output", &runner->outputs, output);
}

/* Returns the place of the port of that name, or -1. */
static int find_port(const TfLiteSignatureRunner* runner, const char* thing, const Ports* ports, const char* name) {
  if (MISSING(&runner->interpreter->reporter, name)) return -1;
  Passed passed = {""};
  for (int i = 0; i < ports->count; i++) {
    if (matches(ports->keys[i], name, &passed)) return i;
  }
  report_absent(&runner->interpreter->reporter, thing, name, &passed);
  return -1;
}

TfLiteTensor* TfLiteSignatureRunnerGetInputTensor(TfLiteSignatureRunner* runner, const char* name) {
  int input = MISSING(NULL, runner) ? -1 : find_port(runner, "input", &runner->inputs, name);
  return input < 0 ? NULL : runner->inputs.tensors[input];
}

const TfLiteTensor* TfLiteSignatureRunnerGetOutputTensor(const TfLiteSignatureRunner* runner, const char* name) {
  int output = MISSING(NULL, runner) ? -1 : find_port(runner, "output", &runner->outputs, name);
  return output < 0 ? NULL : runner->outputs.tensors[output];
}

TfLiteStatus TfLiteSignatureRunnerResizeInputTensor(TfLiteSignatureRunner* runner, const char* name, const int* dims, int32_t rank) {
  int input = MISSING(NULL, runner) ? -1 : find_port(runner, "input", &runner->inputs, name);
  return input < 0 ? kTfLiteError : skerry_resize(runner->interpreter, runner->entry, input, dims, rank);
}

TfLiteStatus TfLiteSignatureRunnerAllocateTensors(TfLiteSignatureRunner* runner) {
  return MISSING(NULL, runner) ? kTfLiteError : skerry_allocate(runner->interpreter, runner->entry);
}

TfLiteStatus TfLiteSignatureRunnerInvoke(TfLiteSignatureRunner* runner) {
  return MISSING(NULL, runner) ? kTfLiteError : skerry_invoke(runner->interpreter, runner->entry);
}

TfLiteStatus TfLiteSignatureRunnerCancel(TfLiteSignatureRunner* runner) {
  return MISSING(NULL, runner) ? kTfLiteError : TfLiteInterpreterCancel(runner->interpreter);
}
