#include "_cgo_export.h"

TfLiteInterpreter* TfLiteInterpreterCreate(const TfLiteModel* model, const TfLiteInterpreterOptions* options) {
  static const TfLiteInterpreterOptions defaults = {.threads = -1};
  if (!options) options = &defaults;
  if (MISSING(&options->reporter, model)) return NULL;
  TfLiteInterpreter* interpreter = malloc(sizeof *interpreter);
  if (!interpreter) {
    skerry_fail(&options->reporter, "there is no memory for an interpreter");
    return NULL;
  }
  *interpreter = (TfLiteInterpreter){.reporter = options->reporter, .cancellable = options->cancellable};
  int32_t threads = options->delegate_threads ? options->delegate_threads : options->threads;
  if (CALL_GO(&options->reporter, skerryCreate(model->handle, threads, interpreter))) {
    free(interpreter);
    return NULL;
  }
  skerry_warn_of_ignored(options);
  return interpreter;
}

TfLiteInterpreter* TfLiteInterpreterCreateWithSelectedOps(const TfLiteModel* model, const TfLiteInterpreterOptions* options) {
  return TfLiteInterpreterCreate(model, options);
}

void TfLiteInterpreterDelete(TfLiteInterpreter* interpreter) {
  if (interpreter) CALL_GO(&interpreter->reporter, skerryDelete(interpreter->handle));
  free(interpreter);
}

static const Ports* inputs(const TfLiteInterpreter* interpreter) { return &interpreter->directory->entries[kOwnEntry].inputs; }
static const Ports* outputs(const TfLiteInterpreter* interpreter) { return &interpreter->directory->entries[kOwnEntry].outputs; }

int32_t TfLiteInterpreterGetInputTensorCount(const TfLiteInterpreter* interpreter) {
  return MISSING(NULL, interpreter) ? 0 : inputs(interpreter)->count;
}

int32_t TfLiteInterpreterGetOutputTensorCount(const TfLiteInterpreter* interpreter) {
  return MISSING(NULL, interpreter) ? 0 : outputs(interpreter)->count;
}

const int* TfLiteInterpreterInputTensorIndices(const TfLiteInterpreter* interpreter) {
  return MISSING(NULL, interpreter) ? NULL : inputs(interpreter)->indices;
}

const int* TfLiteInterpreterOutputTensorIndices(const TfLiteInterpreter* interpreter) {
  return MISSING(NULL, interpreter) ? NULL : outputs(interpreter)->indices;
}

static bool has_input(const TfLiteInterpreter* interpreter, int32_t input) {
  return !MISSING(NULL, interpreter) && skerry_within(&interpreter->reporter, "input", input, inputs(interpreter)->count);
}

static bool has_output(const TfLiteInterpreter* interpreter, int32_t output) {
  return !MISSING(NULL, interpreter) && skerry_within(&interpreter->reporter, "output", output, outputs(interpreter)->count);
}

TfLiteTensor* TfLiteInterpreterGetInputTensor(const TfLiteInterpreter* interpreter, int32_t input) {
  return has_input(interpreter, input) ? inputs(interpreter)->tensors[input] : NULL;
}

const TfLiteTensor* TfLiteInterpreterGetOutputTensor(const TfLiteInterpreter* interpreter, int32_t output) {
  return has_output(interpreter, output) ? outputs(interpreter)->tensors[output] : NULL;
}

int32_t TfLiteInterpreterGetInputTensorIndex(const TfLiteInterpreter* interpreter, int32_t input) {
  return has_input(interpreter, input) ? inputs(interpreter)->indices[input] : -1;
}

int32_t TfLiteInterpreterGetOutputTensorIndex(const TfLiteInterpreter* interpreter, int32_t output) {
  return has_output(interpreter, output) ? outputs(interpreter)->indices[output] : -1;
}

/* An index that is out of range is not reported, since that is how programs count the tensors. */
TfLiteTensor* TfLiteInterpreterGetTensor(const TfLiteInterpreter* interpreter, int index) {
  TfLiteTensor* tensor = NULL; /* The write barrier of Go reads what it overwrites. */
  return MISSING(NULL, interpreter) || CALL_GO(&interpreter->reporter, skerryTensor(interpreter->handle, index, &tensor)) ? NULL : tensor;
}

int32_t TfLiteInterpreterGetVariableTensorCount(const TfLiteInterpreter* interpreter) {
  return MISSING(NULL, interpreter) ? 0 : interpreter->directory->variable_count;
}

TfLiteTensor* TfLiteInterpreterGetVariableTensor(const TfLiteInterpreter* interpreter, int32_t variable) {
  if (MISSING(NULL, interpreter)) return NULL;
  if (!skerry_within(&interpreter->reporter, "variable", variable, interpreter->directory->variable_count)) return NULL;
  return TfLiteInterpreterGetTensor(interpreter, interpreter->directory->variables[variable]);
}

TfLiteStatus TfLiteInterpreterResetVariableTensors(TfLiteInterpreter* interpreter) {
  return MISSING(NULL, interpreter) ? kTfLiteError : CALL_GO(&interpreter->reporter, skerryResetVariables(interpreter->handle));
}

TfLiteStatus skerry_resize(const TfLiteInterpreter* interpreter, int entry, int32_t input, const int* dims, int32_t rank) {
  if (rank < 0 || (rank > 0 && !dims)) return skerry_fail(&interpreter->reporter, "cannot read a shape of %d sizes at %p", rank, (void*)dims);
  return CALL_GO(&interpreter->reporter, skerryResize(interpreter->handle, entry, input, (int32_t*)dims, rank));
}

TfLiteStatus TfLiteInterpreterResizeInputTensor(TfLiteInterpreter* interpreter, int32_t input, const int* dims, int32_t rank) {
  return has_input(interpreter, input) ? skerry_resize(interpreter, kOwnEntry, input, dims, rank) : kTfLiteError;
}

TfLiteStatus skerry_allocate(const TfLiteInterpreter* interpreter, int entry) {
  if (!interpreter->has_run) skerry_move_signal_handlers();
  TfLiteStatus status = CALL_GO(&interpreter->reporter, skerryAllocate(interpreter->handle, entry));
  if (status == kTfLiteOk) CALL_GO(&interpreter->reporter, skerryWarnings(interpreter->handle));
  return status;
}

TfLiteStatus TfLiteInterpreterAllocateTensors(TfLiteInterpreter* interpreter) {
  return MISSING(NULL, interpreter) ? kTfLiteError : skerry_allocate(interpreter, kOwnEntry);
}

TfLiteStatus TfLiteInterpreterSetCustomAllocationForTensor(TfLiteInterpreter* interpreter, int index, const TfLiteCustomAllocation* allocation,
                                                           int64_t flags) {
  if (MISSING(NULL, interpreter)) return kTfLiteError;
  const Reporter* reporter = &interpreter->reporter;
  if (MISSING(reporter, allocation) || MISSING(reporter, allocation->data)) return kTfLiteError;
  if ((uintptr_t)allocation->data % 64 && !(flags & kTfLiteCustomAllocationFlagsSkipAlignCheck)) {
    return skerry_fail(reporter, "a custom allocation must be aligned to 64 bytes, unless the flags skip that check");
  }
  return CALL_GO(reporter, skerryLend(interpreter->handle, index, allocation->data, allocation->bytes));
}

TfLiteStatus skerry_invoke(TfLiteInterpreter* interpreter, int entry) {
  if (!interpreter->has_run) skerry_move_signal_handlers();
  interpreter->has_run = true;
  return CALL_GO(&interpreter->reporter, skerryInvoke(interpreter->handle, entry));
}

TfLiteStatus TfLiteInterpreterInvoke(TfLiteInterpreter* interpreter) {
  return MISSING(NULL, interpreter) ? kTfLiteError : skerry_invoke(interpreter, kOwnEntry);
}

TfLiteStatus TfLiteInterpreterCancel(const TfLiteInterpreter* interpreter) {
  if (MISSING(NULL, interpreter)) return kTfLiteError;
  if (!interpreter->cancellable) return skerry_fail(&interpreter->reporter, "to cancel, first call TfLiteInterpreterOptionsEnableCancellation");
  return CALL_GO(&interpreter->reporter, skerryCancel(interpreter->handle));
}
