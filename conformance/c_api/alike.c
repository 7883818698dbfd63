/* What TensorFlow Lite's library and libskerry both do. One binary of this runs on each. */
#include <limits.h>
#include <unistd.h>

#include "expect.h"

static void describes_tensors(void) {
  TfLiteInterpreter* interpreter = open_interpreter("quantized.tflite");
  EXPECT(TfLiteInterpreterGetInputTensorCount(interpreter) == 1 && TfLiteInterpreterGetOutputTensorCount(interpreter) == 3);
  EXPECT(TfLiteInterpreterGetSignatureCount(interpreter) == 0);
  TfLiteTensor* x = TfLiteInterpreterGetInputTensor(interpreter, 0);
  EXPECT(x->type == kTfLiteInt8 && x->bytes == 4 && !x->data.data && is(x->dims, SHAPE(1, 4)));
  EXPECT(x->params.scale == 0.5f && x->params.zero_point == -3 && x->allocation_type == kTfLiteArenaRw);
  EXPECT(!x->is_variable && !x->delegate && !x->sparsity && x->buffer_handle == kTfLiteNullBufferHandle);
  const TfLiteAffineQuantization* affine = x->quantization.params;
  EXPECT(x->quantization.type == kTfLiteAffineQuantization && affine->scale->data[0] == 0.5f && is(affine->zero_point, SHAPE(-3)));
  EXPECT(TfLiteTensorType(x) == kTfLiteInt8 && TfLiteTensorName(x) == x->name && TfLiteTensorQuantizationParams(x).zero_point == -3);
  EXPECT(TfLiteTensorNumDims(x) == 2 && TfLiteTensorDim(x, 1) == 4);
  EXPECT(TfLiteInterpreterGetTensor(interpreter, TfLiteInterpreterInputTensorIndices(interpreter)[0]) == x);
  EXPECT(TfLiteInterpreterGetOutputTensor(interpreter, 0) == TfLiteInterpreterGetOutputTensor(interpreter, 1));
  EXPECT(TfLiteInterpreterGetOutputTensor(interpreter, 2) == x);
  EXPECT(!TfLiteInterpreterGetTensor(interpreter, -1) && !TfLiteInterpreterGetTensor(interpreter, 1000));

  int constants = 0;
  for (int i = 0; TfLiteInterpreterGetTensor(interpreter, i); i++) {
    const TfLiteTensor* tensor = TfLiteInterpreterGetTensor(interpreter, i);
    constants += tensor->allocation_type == kTfLiteMmapRo && holds(tensor, VALUES(int8_t, 1, 2, 3, 4));
  }
  EXPECT(constants == 1);
  TfLiteInterpreterDelete(interpreter);
}

static void names_types(void) {
  EXPECT(!strcmp(TfLiteTypeGetName(kTfLiteFloat32), "FLOAT32") && !strcmp(TfLiteTypeGetName(kTfLiteString), "STRING"));
  EXPECT(!strcmp(TfLiteTypeGetName(kTfLiteFloat16), "FLOAT16") && !strcmp(TfLiteTypeGetName(kTfLiteUInt64), "UINT64"));
  EXPECT(!strcmp(TfLiteTypeGetName(kTfLiteUInt16), "UINT16") && !strcmp(TfLiteTypeGetName(kTfLiteBFloat16), "BFLOAT16"));
  EXPECT(TfLiteSchemaVersion() == 3);
}

static void expect_sum(TfLiteInterpreter* interpreter) {
  OK(TfLiteInterpreterAllocateTensors(interpreter));
  OK(TfLiteTensorCopyFromBuffer(TfLiteInterpreterGetInputTensor(interpreter, 0), VALUES(int8_t, 0, 10, 20, 120)));
  OK(TfLiteInterpreterInvoke(interpreter));
  EXPECT(holds(TfLiteInterpreterGetOutputTensor(interpreter, 0), VALUES(int8_t, 15, 27, 39, 127)));
}

static void keeps_data_in_place(void) {
  TfLiteInterpreter* interpreter = open_interpreter("quantized.tflite");
  REPORTS(TfLiteInterpreterInvoke(interpreter) == kTfLiteError, "");
  expect_sum(interpreter);
  int8_t* x = TfLiteTensorData(TfLiteInterpreterGetInputTensor(interpreter, 0));
  const int8_t* y = TfLiteTensorData(TfLiteInterpreterGetOutputTensor(interpreter, 0));
  EXPECT((uintptr_t)x % 64 == 0 && (uintptr_t)y % 64 == 0);
  OK(TfLiteInterpreterResizeInputTensor(interpreter, 0, SHAPE(1, 4)));
  OK(TfLiteInterpreterAllocateTensors(interpreter));
  for (int8_t i = 0; i < 3; i++) {
    x[0] = i;
    OK(TfLiteInterpreterInvoke(interpreter));
    EXPECT(y[0] == 15 + i);
  }
  int8_t copied[5];
  EXPECT(TfLiteTensorCopyToBuffer(TfLiteInterpreterGetOutputTensor(interpreter, 0), copied, 5) == kTfLiteError);
  OK(TfLiteTensorCopyToBuffer(TfLiteInterpreterGetOutputTensor(interpreter, 0), copied, 4));
  EXPECT(!memcmp(copied, y, 4));
  TfLiteInterpreterDelete(interpreter);
}

static void resizes_fixed_sizes(void) {
  TfLiteInterpreter* interpreter = open_interpreter("quantized.tflite");
  const TfLiteTensor* y = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  expect_sum(interpreter);
  OK(TfLiteInterpreterResizeInputTensor(interpreter, 0, SHAPE(2, 1, 4)));
  REPORTS(TfLiteInterpreterInvoke(interpreter) == kTfLiteError, "");
  OK(TfLiteInterpreterAllocateTensors(interpreter));
  EXPECT(is(y->dims, SHAPE(2, 1, 4)));
  OK(TfLiteTensorCopyFromBuffer(TfLiteInterpreterGetInputTensor(interpreter, 0), VALUES(int8_t, 0, 0, 0, 0, 1, 1, 1, 1)));
  OK(TfLiteInterpreterInvoke(interpreter));
  EXPECT(holds(y, VALUES(int8_t, 15, 17, 19, 21, 16, 18, 20, 22)));

  OK(TfLiteInterpreterResizeInputTensor(interpreter, 0, SHAPE(1, 3)));
  REPORTS(TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteError, "");
  OK(TfLiteInterpreterResizeInputTensor(interpreter, 0, SHAPE(1, 4)));
  expect_sum(interpreter);
  TfLiteInterpreterDelete(interpreter);
}

static void opens_bytes(void) {
  static _Alignas(16) char bytes[4096];
  FILE* file = fopen("quantized.tflite", "rb");
  size_t size = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  TfLiteInterpreter* interpreter = interpreter_of(TfLiteModelCreate(bytes, size), NULL);
  expect_sum(interpreter);
  TfLiteInterpreterDelete(interpreter);

  REPORTS(!TfLiteModelCreateWithErrorReporter(bytes, size / 2, record, (void*)&checks), "");
  REPORTS(!open_model("100%s absent.tflite"), "100%s absent.tflite");
  EXPECT(!TfLiteInterpreterCreate(NULL, NULL));
  TfLiteModelDelete(NULL);
  TfLiteInterpreterOptionsDelete(NULL);
  TfLiteInterpreterDelete(NULL);
  TfLiteSignatureRunnerDelete(NULL);
}

static void runs_signatures(void) {
  TfLiteInterpreter* interpreter = open_interpreter("signatures.tflite");
  EXPECT(TfLiteInterpreterGetSignatureCount(interpreter) == 5 && !strcmp(TfLiteInterpreterGetSignatureKey(interpreter, 1), "count"));
  EXPECT(!TfLiteInterpreterGetSignatureKey(interpreter, 5) && !TfLiteInterpreterGetSignatureRunner(interpreter, "absent"));
  TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(interpreter, "amplify");
  EXPECT(TfLiteSignatureRunnerGetInputCount(runner) == 2 && !strcmp(TfLiteSignatureRunnerGetInputName(runner, 0), "factor"));
  EXPECT(TfLiteSignatureRunnerGetOutputCount(runner) == 2 && !strcmp(TfLiteSignatureRunnerGetOutputName(runner, 1), "sums"));
  REPORTS(!TfLiteSignatureRunnerGetInputTensor(runner, "absent"), "absent");
  TfLiteTensor* x = TfLiteSignatureRunnerGetInputTensor(runner, "x");
  EXPECT(is(x->dims, SHAPE(1, 2)) && is(x->dims_signature, SHAPE(-1, 2)));
  EXPECT(x == TfLiteInterpreterGetInputTensor(interpreter, 0) || x == TfLiteInterpreterGetInputTensor(interpreter, 1));

  REPORTS(TfLiteSignatureRunnerResizeInputTensor(runner, "x", SHAPE(2, 3)) == kTfLiteError, "");
  OK(TfLiteSignatureRunnerResizeInputTensor(runner, "x", SHAPE(2, 2)));
  OK(TfLiteSignatureRunnerAllocateTensors(runner));
  OK(feed(runner, "x", VALUES(float, 1, 2, 3, 4)));
  OK(feed(runner, "factor", VALUES(float, 10)));
  EXPECT(holds(fetch(runner, "scaled"), VALUES(float, 10, 20, 30, 40)));
  EXPECT(holds(TfLiteSignatureRunnerGetOutputTensor(runner, "sums"), VALUES(float, 3, 7)));

  OK(TfLiteSignatureRunnerResizeInputTensor(runner, "x", SHAPE(0, 2)));
  OK(TfLiteSignatureRunnerAllocateTensors(runner));
  EXPECT(is(fetch(runner, "scaled")->dims, SHAPE(0, 2)));
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);
}

static void shapes_outputs_by_data(void) {
  TfLiteInterpreter* interpreter = open_interpreter("signatures.tflite");
  TfLiteSignatureRunner* runner = allocated_runner(interpreter, "find");
  const TfLiteTensor* positive = TfLiteSignatureRunnerGetOutputTensor(runner, "positive");
  EXPECT(positive->allocation_type == kTfLiteDynamic);
  OK(feed(runner, "x", VALUES(float, 0, 1, 0, 0)));
  EXPECT(holds(fetch(runner, "positive"), VALUES(int64_t, 1)));
  OK(feed(runner, "x", VALUES(float, 1, 0, 1, 1)));
  EXPECT(holds(fetch(runner, "positive"), VALUES(int64_t, 0, 2, 3)) && is(positive->dims, SHAPE(3, 1)));
  OK(feed(runner, "x", VALUES(float, 0, 0, 0, 0)));
  EXPECT(fetch(runner, "positive")->bytes == 0 && is(positive->dims, SHAPE(0, 1)));
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);
}

static void carries_strings(void) {
  TfLiteInterpreter* interpreter = open_interpreter("signatures.tflite");
  TfLiteSignatureRunner* runner = allocated_runner(interpreter, "pick");
  TfLiteOpaqueTensor* words = (TfLiteOpaqueTensor*)TfLiteSignatureRunnerGetInputTensor(runner, "words");
  OK(TfLiteOpaqueTensorWriteStrings(words, (const char*[]){"", "a\0b", "\xff"}, 3, (int[]){0, 3, 1}));
  EXPECT(TfLiteOpaqueTensorGetStringCount(words) == 3);
  OK(feed(runner, "ids", VALUES(int32_t, 1, 0)));
  const TfLiteTensor* picked = fetch(runner, "picked");
  EXPECT(picked->type == kTfLiteString && has_string(picked, 0, "a\0b", 3) && has_string(picked, 1, "", 0));
  EXPECT(holds(picked, "\2\0\0\0\20\0\0\0\23\0\0\0\23\0\0\0a\0b", 19));

  OK(feed(runner, "ids", VALUES(int32_t, 1, 3)));
  REPORTS(TfLiteSignatureRunnerInvoke(runner) == kTfLiteError, "");
  OK(feed(runner, "ids", VALUES(int32_t, 2, 2)));
  EXPECT(has_string(fetch(runner, "picked"), 1, "\xff", 1));
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);
}

static float step(TfLiteInterpreter* interpreter, float x) {
  TfLiteInterpreterGetInputTensor(interpreter, 0)->data.f[0] = x;
  OK(TfLiteInterpreterInvoke(interpreter));
  return TfLiteInterpreterGetOutputTensor(interpreter, 0)->data.f[0];
}

static void keeps_variable_tensors(void) {
  TfLiteInterpreter* interpreter = open_interpreter("recurrent.tflite");
  OK(TfLiteInterpreterAllocateTensors(interpreter));
  EXPECT(step(interpreter, 1) == 1 && step(interpreter, 1) == 3);
  OK(TfLiteInterpreterAllocateTensors(interpreter));
  EXPECT(TfLiteInterpreterGetVariableTensorCount(interpreter) == 1);
  TfLiteTensor* state = TfLiteInterpreterGetVariableTensor(interpreter, 0);
  EXPECT(state->is_variable && holds(state, VALUES(float, 3)));
  state->data.f[0] = 10;
  EXPECT(step(interpreter, 1) == 21 && holds(state, VALUES(float, 21)));
  OK(TfLiteInterpreterResetVariableTensors(interpreter));
  EXPECT(holds(state, VALUES(float, 0)) && step(interpreter, 5) == 5);
  TfLiteInterpreterDelete(interpreter);
}

static void uses_custom_allocations(void) {
  static _Alignas(64) int8_t x[64] = {1, 1, 1, 1}, y[64];
  TfLiteInterpreter* interpreter = open_interpreter("quantized.tflite");
  int input = TfLiteInterpreterGetInputTensorIndex(interpreter, 0), output = TfLiteInterpreterGetOutputTensorIndex(interpreter, 0);
  REPORTS(TfLiteInterpreterSetCustomAllocationForTensor(interpreter, input, &(TfLiteCustomAllocation){x + 1, 4}, 0) == kTfLiteError, "");
  OK(TfLiteInterpreterSetCustomAllocationForTensor(interpreter, input, &(TfLiteCustomAllocation){x, 4}, 0));
  OK(TfLiteInterpreterSetCustomAllocationForTensor(interpreter, output, &(TfLiteCustomAllocation){y, 4}, 0));
  OK(TfLiteInterpreterAllocateTensors(interpreter));
  OK(TfLiteInterpreterInvoke(interpreter));
  EXPECT(!memcmp(y, VALUES(int8_t, 16, 18, 20, 22, 0)));
  OK(TfLiteInterpreterResizeInputTensor(interpreter, 0, SHAPE(2, 4)));
  REPORTS(TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteError, "");
  TfLiteInterpreterDelete(interpreter);
}

static void takes_xnnpack(void) {
  struct {
    TfLiteXNNPackDelegateOptions options;
    char room[64]; /* For a release whose options are longer. */
  } xnnpack = {.options = {.num_threads = 2}};
  TfLiteDelegate* delegate = TfLiteXNNPackDelegateCreate(&xnnpack.options);
  TfLiteInterpreterOptions* options = new_options();
  TfLiteInterpreterOptionsAddDelegate(options, delegate);
  *reported = 0;
  TfLiteInterpreter* interpreter = interpreter_of(open_model("quantized.tflite"), TfLiteInterpreterOptionsCopy(options));
  expect_sum(interpreter);
  EXPECT(!*reported);
  TfLiteInterpreterOptionsDelete(options);
  TfLiteInterpreterDelete(interpreter);
  TfLiteXNNPackDelegateDelete(delegate);
}

static _Atomic bool spinning;

static void* keep_cancelling(void* interpreter) {
  for (; spinning; usleep(1000)) TfLiteInterpreterCancel(interpreter);
  return NULL;
}

static void cancels(void) {
  TfLiteInterpreter* interpreter = open_interpreter("signatures.tflite");
  EXPECT(TfLiteInterpreterCancel(interpreter) == kTfLiteError);
  TfLiteInterpreterDelete(interpreter);

  TfLiteInterpreterOptions* options = new_options();
  OK(TfLiteInterpreterOptionsEnableCancellation(options, true));
  interpreter = interpreter_of(open_model("signatures.tflite"), options);
  TfLiteSignatureRunner* runner = allocated_runner(interpreter, "spin");
  OK(feed(runner, "trips", VALUES(int32_t, INT_MAX)));
  pthread_t canceller;
  spinning = true;
  pthread_create(&canceller, NULL, keep_cancelling, interpreter);
  EXPECT(TfLiteSignatureRunnerInvoke(runner) == kTfLiteCancelled);
  spinning = false;
  pthread_join(canceller, NULL);

  OK(TfLiteSignatureRunnerCancel(runner)); /* That is not for later invocations. */
  OK(feed(runner, "trips", VALUES(int32_t, 7)));
  EXPECT(holds(fetch(runner, "done"), VALUES(int32_t, 7)));
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);
}

static _Atomic int counters;

/* Each thread counts in steps of its own, so state or memory that two of them shared would show. */
static void* count(void* model) {
  float stride = ++counters;
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, NULL);
  TfLiteSignatureRunner* runner = allocated_runner(interpreter, "count");
  bool right = true;
  for (int i = 1; i <= 500 && right; i++) {
    right = !feed(runner, "x", &stride, sizeof stride) && !TfLiteSignatureRunnerInvoke(runner) &&
            holds(TfLiteSignatureRunnerGetOutputTensor(runner, "total"), VALUES(float, i * stride));
  }
  EXPECT(right);
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);
  return NULL;
}

static void shares_a_model_among_threads(void) {
  TfLiteModel* model = open_model("signatures.tflite");
  pthread_attr_t small_stack;
  pthread_attr_init(&small_stack);
  pthread_attr_setstacksize(&small_stack, 128 << 10);
  pthread_t threads[8];
  for (int i = 0; i < 8; i++) pthread_create(&threads[i], &small_stack, count, model);
  for (int i = 0; i < 8; i++) pthread_join(threads[i], NULL);
  TfLiteModelDelete(model);
}

int main(void) {
  printf("version %s: ", TfLiteVersion());
  describes_tensors();
  names_types();
  keeps_data_in_place();
  resizes_fixed_sizes();
  opens_bytes();
  runs_signatures();
  shapes_outputs_by_data();
  carries_strings();
  keeps_variable_tensors();
  uses_custom_allocations();
  takes_xnnpack();
  cancels();
  shares_a_model_among_threads();
  return verdict();
}
