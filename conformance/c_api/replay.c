/* Runs a model on several threads at once, each with an interpreter of its own. c_api_corpus.py prepares the
 * folder and judges the answers. SIGNATURE may be empty.
 *
 *   replay MODEL SIGNATURE FOLDER THREADS
 *
 * FOLDER/inputs, and each thread's FOLDER/outputs.N, hold four fields for each tensor: its name, the name of its
 * type, its sizes and its data. A field is its length as an int32, and then its bytes.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/lite/c/c_api.h"
#include "tensorflow/lite/c/common.h"

#define REQUIRE(claim) ((claim) ? (void)0 : (fprintf(stderr, "replay: failed: %s\n", #claim), exit(1)))

typedef struct {
  int32_t length;
  char* bytes; /* With a NUL after them. */
} Field;

typedef struct {
  Field name, type, dims, data;
} Input;

enum { kMostInputs = 256, kMostThreads = 64 };

static TfLiteModel* model;
static const char* signature;
static Input inputs[kMostInputs];
static int input_count;
static pthread_barrier_t barrier;

static bool read_field(FILE* file, Field* field) {
  if (!fread(&field->length, sizeof field->length, 1, file)) return false;
  REQUIRE(field->bytes = calloc(field->length + 1, 1));
  return fread(field->bytes, 1, field->length, file) == (size_t)field->length;
}

static void read_inputs(FILE* file) {
  for (Input* input = inputs; read_field(file, &input->name); input++) {
    REQUIRE(read_field(file, &input->type) && read_field(file, &input->dims) && read_field(file, &input->data));
    REQUIRE(++input_count < kMostInputs);
  }
  fclose(file);
}

static void write_field(FILE* file, const void* bytes, int32_t length) {
  fwrite(&length, sizeof length, 1, file);
  if (length) fwrite(bytes, 1, length, file);
}

static void write_tensor(FILE* file, const TfLiteTensor* tensor) {
  const char* type = TfLiteTypeGetName(TfLiteTensorType(tensor));
  write_field(file, TfLiteTensorName(tensor), strlen(TfLiteTensorName(tensor)));
  write_field(file, type, strlen(type));
  write_field(file, tensor->dims->data, tensor->dims->size * sizeof(int));
  write_field(file, TfLiteTensorData(tensor), TfLiteTensorByteSize(tensor));
}

/* An input that has a default may have been left out. */
static const Input* input_for(const TfLiteTensor* tensor) {
  for (int i = 0; i < input_count; i++) {
    if (!strcmp(inputs[i].name.bytes, TfLiteTensorName(tensor))) return &inputs[i];
  }
  return NULL;
}

#define DIMS(input) (const int*)(input)->dims.bytes, (input)->dims.length / sizeof(int)

static void fill(TfLiteTensor* tensor) {
  const Input* input = input_for(tensor);
  if (!input) return;
  REQUIRE(!strcmp(TfLiteTypeGetName(TfLiteTensorType(tensor)), input->type.bytes));
  REQUIRE(!TfLiteTensorCopyFromBuffer(tensor, input->data.bytes, input->data.length));
}

static void run_interpreter(TfLiteInterpreter* interpreter, FILE* outputs) {
  int count = TfLiteInterpreterGetInputTensorCount(interpreter);
  for (int i = 0; i < count; i++) {
    const Input* input = input_for(TfLiteInterpreterGetInputTensor(interpreter, i));
    if (input) REQUIRE(!TfLiteInterpreterResizeInputTensor(interpreter, i, DIMS(input)));
  }
  REQUIRE(!TfLiteInterpreterAllocateTensors(interpreter));
  for (int i = 0; i < count; i++) fill(TfLiteInterpreterGetInputTensor(interpreter, i));
  pthread_barrier_wait(&barrier);
  REQUIRE(!TfLiteInterpreterInvoke(interpreter));
  for (int i = 0; i < TfLiteInterpreterGetOutputTensorCount(interpreter); i++) {
    write_tensor(outputs, TfLiteInterpreterGetOutputTensor(interpreter, i));
  }
}

static void run_signature(TfLiteInterpreter* interpreter, FILE* outputs) {
  TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(interpreter, signature);
  REQUIRE(runner);
  size_t count = TfLiteSignatureRunnerGetInputCount(runner);
  for (size_t i = 0; i < count; i++) {
    const char* key = TfLiteSignatureRunnerGetInputName(runner, i);
    const Input* input = input_for(TfLiteSignatureRunnerGetInputTensor(runner, key));
    if (input) REQUIRE(!TfLiteSignatureRunnerResizeInputTensor(runner, key, DIMS(input)));
  }
  REQUIRE(!TfLiteSignatureRunnerAllocateTensors(runner));
  for (size_t i = 0; i < count; i++) fill(TfLiteSignatureRunnerGetInputTensor(runner, TfLiteSignatureRunnerGetInputName(runner, i)));
  pthread_barrier_wait(&barrier);
  REQUIRE(!TfLiteSignatureRunnerInvoke(runner));
  for (size_t i = 0; i < TfLiteSignatureRunnerGetOutputCount(runner); i++) {
    write_tensor(outputs, TfLiteSignatureRunnerGetOutputTensor(runner, TfLiteSignatureRunnerGetOutputName(runner, i)));
  }
  TfLiteSignatureRunnerDelete(runner);
}

static void* run(void* outputs) {
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, NULL);
  REQUIRE(interpreter);
  (*signature ? run_signature : run_interpreter)(interpreter, outputs);
  TfLiteInterpreterDelete(interpreter);
  REQUIRE(!fclose(outputs));
  return NULL;
}

static FILE* open_in(const char* folder, const char* name, const char* mode) {
  char path[4096];
  snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE* file = fopen(path, mode);
  REQUIRE(file);
  return file;
}

int main(int argc, char** argv) {
  REQUIRE(argc == 5);
  REQUIRE(model = TfLiteModelCreateFromFile(argv[1]));
  signature = argv[2];
  read_inputs(open_in(argv[3], "inputs", "rb"));
  int count = atoi(argv[4]);
  REQUIRE(count <= kMostThreads && !pthread_barrier_init(&barrier, NULL, count));
  pthread_t threads[kMostThreads];
  for (int i = 0; i < count; i++) {
    char name[32];
    snprintf(name, sizeof name, "outputs.%d", i);
    REQUIRE(!pthread_create(&threads[i], NULL, run, open_in(argv[3], name, "wb")));
  }
  for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
  TfLiteModelDelete(model);
  return 0;
}
