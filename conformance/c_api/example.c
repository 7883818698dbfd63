/* The program of docs/c-api.md. */
#include <stdio.h>

#include "tensorflow/lite/c/c_api.h"

int main(void) {
  TfLiteModel* model = TfLiteModelCreateFromFile("testdata/ranker"); /* A SavedModel. */
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, NULL);
  if (!interpreter) return 1; /* Standard error says why. */

  int shape[] = {2, 2};
  int32_t ids[] = {0, 1, 2, 3};
  float scores[2];
  if (TfLiteInterpreterResizeInputTensor(interpreter, 0, shape, 2) || TfLiteInterpreterAllocateTensors(interpreter) ||
      TfLiteTensorCopyFromBuffer(TfLiteInterpreterGetInputTensor(interpreter, 0), ids, sizeof ids) ||
      TfLiteInterpreterInvoke(interpreter) ||
      TfLiteTensorCopyToBuffer(TfLiteInterpreterGetOutputTensor(interpreter, 0), scores, sizeof scores)) {
    return 1;
  }
  printf("%g %g\n", scores[0], scores[1]); /* 1.5 6 */

  TfLiteInterpreterDelete(interpreter);
  TfLiteModelDelete(model);
}
