#include <string.h>

#include "private.h"

size_t TfLiteIntArrayGetSizeInBytes(int size) { return sizeof(int) * (1 + (size_t)size); }

TfLiteIntArray* TfLiteIntArrayCreate(int size) {
  TfLiteIntArray* array = size < 0 ? NULL : calloc(1 + (size_t)size, sizeof(int));
  if (array) array->size = size;
  return array;
}

TfLiteIntArray* TfLiteIntArrayCopy(const TfLiteIntArray* array) {
  TfLiteIntArray* copy = array ? TfLiteIntArrayCreate(array->size) : NULL;
  return copy ? memcpy(copy, array, TfLiteIntArrayGetSizeInBytes(array->size)) : NULL;
}

int TfLiteIntArrayEqualsArray(const TfLiteIntArray* array, int size, const int values[]) {
  return size == (array ? array->size : 0) && (!size || !memcmp(array->data, values, size * sizeof(int)));
}

int TfLiteIntArrayEqual(const TfLiteIntArray* a, const TfLiteIntArray* b) {
  return a && b ? TfLiteIntArrayEqualsArray(a, b->size, b->data) : a == b;
}

void TfLiteIntArrayFree(TfLiteIntArray* array) { free(array); }
