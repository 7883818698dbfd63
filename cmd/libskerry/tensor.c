/* A tensor's field allocation points to its interpreter's reporter. */
#include <string.h>

#include "private.h"

TfLiteType TfLiteTensorType(const TfLiteTensor* tensor) { return MISSING(NULL, tensor) ? kTfLiteNoType : tensor->type; }
int32_t TfLiteTensorNumDims(const TfLiteTensor* tensor) { return MISSING(NULL, tensor) || !tensor->dims ? -1 : tensor->dims->size; }
size_t TfLiteTensorByteSize(const TfLiteTensor* tensor) { return MISSING(NULL, tensor) ? 0 : tensor->bytes; }
void* TfLiteTensorData(const TfLiteTensor* tensor) { return MISSING(NULL, tensor) ? NULL : tensor->data.data; }
const char* TfLiteTensorName(const TfLiteTensor* tensor) { return MISSING(NULL, tensor) ? NULL : tensor->name; }

int32_t TfLiteTensorDim(const TfLiteTensor* tensor, int32_t axis) {
  if (MISSING(NULL, tensor) || !skerry_within(tensor->allocation, "axis", axis, TfLiteTensorNumDims(tensor))) return -1;
  return tensor->dims->data[axis];
}

TfLiteQuantizationParams TfLiteTensorQuantizationParams(const TfLiteTensor* tensor) {
  return MISSING(NULL, tensor) ? (TfLiteQuantizationParams){0, 0} : tensor->params;
}

static TfLiteStatus copy(const TfLiteTensor* tensor, void* to, const void* from, size_t size) {
  const Reporter* reporter = tensor->allocation;
  if (size != tensor->bytes) return skerry_fail(reporter, "tensor \"%s\" has %zu bytes, but the buffer has %zu", tensor->name, tensor->bytes, size);
  if (!size) return kTfLiteOk;
  if (!tensor->data.data && tensor->allocation_type == kTfLiteMemNone) {
    return skerry_fail(reporter, "tensor \"%s\" lies between ops, and Skerry does not store it: make it an output", tensor->name);
  }
  if (!tensor->data.data) {
    const char* remedy = tensor->allocation_type == kTfLiteDynamic ? "Invoke" : "AllocateTensors";
    return skerry_fail(reporter, "tensor \"%s\" has no data yet: call %s first", tensor->name, remedy);
  }
  if (!to || !from) return skerry_fail(reporter, "the buffer for tensor \"%s\" is NULL", tensor->name);
  memmove(to, from, size);
  return kTfLiteOk;
}

TfLiteStatus TfLiteTensorCopyFromBuffer(TfLiteTensor* tensor, const void* data, size_t size) {
  if (MISSING(NULL, tensor)) return kTfLiteError;
  if (tensor->type == kTfLiteString && data && TfLiteTensorRealloc(size, tensor)) return kTfLiteError;
  return copy(tensor, tensor->data.data, data, size);
}

TfLiteStatus TfLiteTensorCopyToBuffer(const TfLiteTensor* tensor, void* data, size_t size) {
  return MISSING(NULL, tensor) ? kTfLiteError : copy(tensor, data, tensor->data.data, size);
}

TfLiteStatus TfLiteTensorRealloc(size_t size, TfLiteTensor* tensor) {
  if (MISSING(NULL, tensor)) return kTfLiteError;
  if (tensor->allocation_type != kTfLiteDynamic) return kTfLiteOk;
  if (!tensor->data.data || size > tensor->bytes) {
    void* grown = realloc(tensor->data.data, size ? size : 1);
    if (!grown) return skerry_fail(tensor->allocation, "cannot allocate %zu bytes for tensor \"%s\"", size, tensor->name);
    tensor->data.data = grown;
  }
  tensor->bytes = size;
  return kTfLiteOk;
}

TfLiteStatus TfLiteTensorResizeMaybeCopy(size_t size, TfLiteTensor* tensor, bool keep_data) { return TfLiteTensorRealloc(size, tensor); }

void TfLiteTensorDataFree(TfLiteTensor* tensor) {
  if (MISSING(NULL, tensor)) return;
  if (tensor->allocation_type == kTfLiteDynamic) free(tensor->data.data);
  tensor->data.data = NULL;
}

void TfLiteTensorReset(TfLiteType type, const char* name, TfLiteIntArray* dims, TfLiteQuantizationParams params, char* data, size_t size,
                       TfLiteAllocationType allocation_type, const void* allocation, bool is_variable, TfLiteTensor* tensor) {
  if (MISSING(NULL, tensor)) return;
  TfLiteTensorDataFree(tensor);
  TfLiteIntArrayFree(tensor->dims);
  tensor->type = type;
  tensor->name = name;
  tensor->dims = dims;
  tensor->params = params;
  tensor->data.raw = data;
  tensor->bytes = size;
  tensor->allocation_type = allocation_type;
  tensor->is_variable = is_variable;
}

const char* TfLiteTypeGetName(TfLiteType type) {
  static const char* const names[] = {
      "NOTYPE",  "FLOAT32", "INT32",      "UINT8",  "INT64",    "STRING",  "BOOL",   "INT16",  "COMPLEX64", "INT8",
      "FLOAT16", "FLOAT64", "COMPLEX128", "UINT64", "RESOURCE", "VARIANT", "UINT32", "UINT16", "INT4",      "BFLOAT16",
  };
  return (size_t)type < sizeof names / sizeof *names ? names[type] : "Unknown type";
}
