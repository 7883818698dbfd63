/* Prints what a program can learn of a model before it invokes it, to compare one library with another.
 *
 *   describe MODEL
 */
#include <stdio.h>

#include "tensorflow/lite/c/c_api_experimental.h"

static void print_sizes(const char* label, const TfLiteIntArray* sizes) {
  printf(" %s", label);
  for (int i = 0; sizes && i < sizes->size; i++) printf(" %d", sizes->data[i]);
}

static void print_tensor(const char* role, int index, const TfLiteTensor* tensor) {
  printf("%s %d \"%s\" %s", role, index, tensor->name, TfLiteTypeGetName(tensor->type));
  printf(" scale %a zero %d bytes %zu", tensor->params.scale, tensor->params.zero_point, tensor->bytes);
  printf(" storage %d", tensor->allocation_type);
  print_sizes("dims", tensor->dims);
  print_sizes("signature", tensor->dims_signature);
  putchar('\n');
}

static void print_ports(const TfLiteInterpreter* interpreter) {
  for (int i = 0; i < TfLiteInterpreterGetInputTensorCount(interpreter); i++) {
    print_tensor("input", TfLiteInterpreterGetInputTensorIndex(interpreter, i), TfLiteInterpreterGetInputTensor(interpreter, i));
  }
  for (int i = 0; i < TfLiteInterpreterGetOutputTensorCount(interpreter); i++) {
    print_tensor("output", TfLiteInterpreterGetOutputTensorIndex(interpreter, i), TfLiteInterpreterGetOutputTensor(interpreter, i));
  }
  for (int i = 0; i < TfLiteInterpreterGetVariableTensorCount(interpreter); i++) {
    print_tensor("variable", i, TfLiteInterpreterGetVariableTensor(interpreter, i));
  }
}

static void print_signature(const TfLiteInterpreter* interpreter, const char* key) {
  TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(interpreter, key);
  for (size_t i = 0; i < TfLiteSignatureRunnerGetInputCount(runner); i++) {
    const char* name = TfLiteSignatureRunnerGetInputName(runner, i);
    printf("%s takes %s in %s\n", key, name, TfLiteSignatureRunnerGetInputTensor(runner, name)->name);
  }
  for (size_t i = 0; i < TfLiteSignatureRunnerGetOutputCount(runner); i++) {
    const char* name = TfLiteSignatureRunnerGetOutputName(runner, i);
    printf("%s gives %s in %s\n", key, name, TfLiteSignatureRunnerGetOutputTensor(runner, name)->name);
  }
  TfLiteSignatureRunnerDelete(runner);
}

int main(int argc, char** argv) {
  TfLiteModel* model = argc == 2 ? TfLiteModelCreateFromFile(argv[1]) : NULL;
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, NULL);
  if (!interpreter) return 1;
  print_ports(interpreter);
  if (TfLiteInterpreterAllocateTensors(interpreter)) return 1;
  puts("allocated");
  print_ports(interpreter);
  for (int i = 0; i < TfLiteInterpreterGetSignatureCount(interpreter); i++) {
    print_signature(interpreter, TfLiteInterpreterGetSignatureKey(interpreter, i));
  }
  TfLiteInterpreterDelete(interpreter);
  TfLiteModelDelete(model);
  return 0;
}
