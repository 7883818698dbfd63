#include <string.h>

#include "private.h"

/* Returns one of the numbers before the text, or -1 if the tensor is too short to have it. */
static int32_t word(const TfLiteTensor* tensor, size_t index) {
  int32_t value = -1;
  if (tensor->data.raw && index < tensor->bytes / sizeof value) memcpy(&value, tensor->data.raw + index * sizeof value, sizeof value);
  return value;
}

static bool holds_strings(const TfLiteTensor* tensor) {
  if (MISSING(NULL, tensor)) return false;
  if (tensor->type == kTfLiteString) return true;
  skerry_fail(tensor->allocation, "tensor \"%s\" holds %s, not strings", tensor->name, TfLiteTypeGetName(tensor->type));
  return false;
}

int TfLiteOpaqueTensorGetStringCount(const TfLiteOpaqueTensor* opaque) {
  const TfLiteTensor* tensor = (const TfLiteTensor*)opaque;
  return holds_strings(tensor) && word(tensor, 0) > 0 ? word(tensor, 0) : 0;
}

TfLiteStatus TfLiteOpaqueTensorGetString(const TfLiteOpaqueTensor* opaque, int index, const char** text, int* length) {
  const TfLiteTensor* tensor = (const TfLiteTensor*)opaque;
  if (!holds_strings(tensor) || MISSING(tensor->allocation, text) || MISSING(tensor->allocation, length)) return kTfLiteError;
  if (!skerry_within(tensor->allocation, "string", index, TfLiteOpaqueTensorGetStringCount(opaque))) return kTfLiteError;
  int32_t start = word(tensor, (size_t)index + 1), end = word(tensor, (size_t)index + 2);
  if (start < 0 || end < start || (size_t)end > tensor->bytes) {
    return skerry_fail(tensor->allocation, "string %d lies outside tensor \"%s\"", index, tensor->name);
  }
  *text = tensor->data.raw + start;
  *length = end - start;
  return kTfLiteOk;
}

/* Returns the bytes of the packed strings, or -1 if they are not valid or an offset would not fit. */
static int32_t packed_size(const char* const* texts, int count, const int* lengths) {
  if (count < 0 || (count && (!texts || !lengths))) return -1;
  int64_t size = sizeof(int32_t) * ((int64_t)count + 2);
  for (int i = 0; i < count; i++) {
    if (lengths[i] < 0 || (lengths[i] && !texts[i])) return -1;
    size += lengths[i];
  }
  return size > INT32_MAX ? -1 : size;
}

TfLiteStatus TfLiteOpaqueTensorWriteStrings(TfLiteOpaqueTensor* opaque, const char* const* texts, int count, const int* lengths) {
  TfLiteTensor* tensor = (TfLiteTensor*)opaque;
  if (!holds_strings(tensor)) return kTfLiteError;
  int32_t size = packed_size(texts, count, lengths);
  if (size < 0) return skerry_fail(tensor->allocation, "the strings for tensor \"%s\" are NULL, of negative length or over 2 GiB", tensor->name);
  int32_t* words = malloc(size);
  TfLiteIntArray* dims = TfLiteIntArrayCreate(1);
  if (!words || !dims) {
    free(words);
    free(dims);
    return skerry_fail(tensor->allocation, "cannot allocate %d bytes for tensor \"%s\"", size, tensor->name);
  }
  words[0] = dims->data[0] = count;
  words[1] = sizeof *words * (count + 2);
  for (int i = 0; i < count; i++) {
    if (lengths[i]) memcpy((char*)words + words[i + 1], texts[i], lengths[i]);
    words[i + 2] = words[i + 1] + lengths[i];
  }
  TfLiteTensorReset(kTfLiteString, tensor->name, dims, tensor->params, (char*)words, size, kTfLiteDynamic, NULL, tensor->is_variable, tensor);
  return kTfLiteOk;
}

TfLiteStatus TfLiteOpaqueTensorWriteString(TfLiteOpaqueTensor* tensor, const char* text, int length) {
  return TfLiteOpaqueTensorWriteStrings(tensor, &text, 1, &length);
}
