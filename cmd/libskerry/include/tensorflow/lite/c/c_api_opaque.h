/* Reading and writing strings. The rest of TensorFlow Lite's header of this name is for writing ops and delegates. */
#ifndef SKERRY_C_API_OPAQUE_H
#define SKERRY_C_API_OPAQUE_H

#include "c_api.h"
#include "common.h"

#ifdef __cplusplus
extern "C" {
#endif

TFL_CAPI_EXPORT int TfLiteOpaqueTensorGetStringCount(const TfLiteOpaqueTensor* tensor);
/* The text lies in the tensor, and has no NUL at its end. */
TFL_CAPI_EXPORT TfLiteStatus TfLiteOpaqueTensorGetString(const TfLiteOpaqueTensor* tensor, int index, const char** text, int* length);

/* These copy the strings, and make the tensor a vector. It still runs with the shape that it had, if they fill that. */
TFL_CAPI_EXPORT TfLiteStatus TfLiteOpaqueTensorWriteStrings(TfLiteOpaqueTensor* tensor, const char* const* texts, int count, const int* lengths);
TFL_CAPI_EXPORT TfLiteStatus TfLiteOpaqueTensorWriteString(TfLiteOpaqueTensor* tensor, const char* text, int length);

#ifdef __cplusplus
}
#endif
#endif
