/* The structs that programs read and write directly, laid out as in TensorFlow Lite 2.19. */
#ifndef SKERRY_COMMON_H
#define SKERRY_COMMON_H

#include "c_api_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Microsoft's compiler warns of an array with no length. */
#ifdef _MSC_VER
#define SKERRY_ANY_LENGTH 1
#else
#define SKERRY_ANY_LENGTH
#endif

typedef struct TfLiteIntArray {
  int size;
  int data[SKERRY_ANY_LENGTH];
} TfLiteIntArray;

typedef struct TfLiteFloatArray {
  int size;
  float data[SKERRY_ANY_LENGTH];
} TfLiteFloatArray;

typedef struct TfLiteComplex64 { float re, im; } TfLiteComplex64;
typedef struct TfLiteComplex128 { double re, im; } TfLiteComplex128;
typedef struct TfLiteFloat16 { uint16_t data; } TfLiteFloat16;
typedef struct TfLiteBFloat16 { uint16_t data; } TfLiteBFloat16;

typedef union TfLitePtrUnion {
  void* data;
  char* raw;
  const char* raw_const;
  bool* b;
  int8_t* int8;
  int16_t* i16;
  int32_t* i32;
  int64_t* i64;
  uint8_t* uint8;
  uint16_t* ui16;
  uint32_t* u32;
  uint64_t* u64;
  TfLiteFloat16* f16;
  TfLiteBFloat16* bf16;
  float* f;
  double* f64;
  TfLiteComplex64* c64;
  TfLiteComplex128* c128;
} TfLitePtrUnion;

typedef enum TfLiteAllocationType {
  kTfLiteMemNone = 0,           /* It flows between ops, and has no data. */
  kTfLiteMmapRo = 1,            /* A constant. */
  kTfLiteArenaRw = 2,           /* An input or an output, aligned to 64 bytes. */
  kTfLiteArenaRwPersistent = 3, /* A variable. */
  kTfLiteDynamic = 4,           /* Its data comes from malloc, and may move in each invocation. */
  kTfLitePersistentRo = 5,
  kTfLiteCustom = 6, /* Its data is the program's. */
  kTfLiteVariantObject = 7
} TfLiteAllocationType;

typedef enum TfLiteQuantizationType { kTfLiteNoQuantization = 0, kTfLiteAffineQuantization = 1 } TfLiteQuantizationType;

/* One scale and zero point, or one for each place along an axis. */
typedef struct TfLiteAffineQuantization {
  TfLiteFloatArray* scale;
  TfLiteIntArray* zero_point;
  int32_t quantized_dimension;
} TfLiteAffineQuantization;

typedef struct TfLiteQuantization {
  TfLiteQuantizationType type;
  void* params; /* A TfLiteAffineQuantization, or NULL. */
} TfLiteQuantization;

typedef int TfLiteBufferHandle;
enum { kTfLiteNullBufferHandle = -1 };
typedef struct TfLiteSparsity TfLiteSparsity;

/* Strings are packed into int32s and text: their count, the offset of each, that of their end, and their bytes. */
struct TfLiteTensor {
  TfLiteType type;
  TfLitePtrUnion data;
  TfLiteIntArray* dims;
  TfLiteQuantizationParams params;
  TfLiteAllocationType allocation_type;
  size_t bytes;
  const void* allocation; /* The library's own. */
  const char* name;
  TfLiteDelegate* delegate;         /* Always NULL. */
  TfLiteBufferHandle buffer_handle; /* Always kTfLiteNullBufferHandle. */
  bool data_is_stale;               /* Always false. */
  bool is_variable;
  TfLiteQuantization quantization;
  TfLiteSparsity* sparsity;             /* Always NULL: constants are shown dense. */
  const TfLiteIntArray* dims_signature; /* With -1 for each free size. It may be empty if there is none. */
};

typedef struct TfLiteCustomAllocation {
  void* data;
  size_t bytes;
} TfLiteCustomAllocation;

typedef enum TfLiteCustomAllocationFlags {
  kTfLiteCustomAllocationFlagsNone = 0,
  kTfLiteCustomAllocationFlagsSkipAlignCheck = 1
} TfLiteCustomAllocationFlags;

TFL_CAPI_EXPORT const char* TfLiteTypeGetName(TfLiteType type);

TFL_CAPI_EXPORT size_t TfLiteIntArrayGetSizeInBytes(int size);
TFL_CAPI_EXPORT TfLiteIntArray* TfLiteIntArrayCreate(int size);
TFL_CAPI_EXPORT TfLiteIntArray* TfLiteIntArrayCopy(const TfLiteIntArray* array);
TFL_CAPI_EXPORT int TfLiteIntArrayEqual(const TfLiteIntArray* a, const TfLiteIntArray* b);
TFL_CAPI_EXPORT int TfLiteIntArrayEqualsArray(const TfLiteIntArray* array, int size, const int values[]);
TFL_CAPI_EXPORT void TfLiteIntArrayFree(TfLiteIntArray* array);

/* These change the size of a dynamic tensor's data, and leave other tensors alone. */
TFL_CAPI_EXPORT TfLiteStatus TfLiteTensorRealloc(size_t size, TfLiteTensor* tensor);
TFL_CAPI_EXPORT TfLiteStatus TfLiteTensorResizeMaybeCopy(size_t size, TfLiteTensor* tensor, bool keep_data);
TFL_CAPI_EXPORT void TfLiteTensorDataFree(TfLiteTensor* tensor);
/* Replaces a tensor's shape and data. It takes over dims, and data if that is dynamic. */
TFL_CAPI_EXPORT void TfLiteTensorReset(TfLiteType type, const char* name, TfLiteIntArray* dims, TfLiteQuantizationParams params, char* data,
                                       size_t size, TfLiteAllocationType allocation_type, const void* allocation, bool is_variable,
                                       TfLiteTensor* tensor);

/* Skerry calls no op or delegate that is written in C. What follows lets bindings that mention them compile. */
typedef struct TfLiteContext TfLiteContext;
typedef struct TfLiteNode TfLiteNode;

typedef struct TfLiteRegistration {
  void* (*init)(TfLiteContext* context, const char* options, size_t size);
  void (*free)(TfLiteContext* context, void* state);
  TfLiteStatus (*prepare)(TfLiteContext* context, TfLiteNode* node);
  TfLiteStatus (*invoke)(TfLiteContext* context, TfLiteNode* node);
  const char* (*profiling_string)(const TfLiteContext* context, const TfLiteNode* node);
  int32_t builtin_code;
  const char* custom_name;
  int version;
  TfLiteOperator* registration_external;
  struct TfLiteAsyncKernel* (*async_kernel)(TfLiteContext* context, TfLiteNode* node);
  uint64_t inplace_operator;
} TfLiteRegistration;

struct TfLiteContext { /* Only its first fields. */
  size_t tensors_size;
  TfLiteStatus (*GetExecutionPlan)(TfLiteContext* context, TfLiteIntArray** nodes);
  TfLiteTensor* tensors;
  void* impl_;
  TfLiteStatus (*ResizeTensor)(TfLiteContext* context, TfLiteTensor* tensor, TfLiteIntArray* dims);
  void (*ReportError)(TfLiteContext* context, const char* format, ...);
  TfLiteStatus (*AddTensors)(TfLiteContext* context, int count, int* first);
  TfLiteStatus (*GetNodeAndRegistration)(TfLiteContext* context, int index, TfLiteNode** node, TfLiteRegistration** registration);
};

struct TfLiteDelegate {
  void* data_;
  TfLiteStatus (*Prepare)(TfLiteContext* context, TfLiteDelegate* delegate);
  TfLiteStatus (*CopyFromBufferHandle)(TfLiteContext* context, TfLiteDelegate* delegate, TfLiteBufferHandle handle, TfLiteTensor* tensor);
  TfLiteStatus (*CopyToBufferHandle)(TfLiteContext* context, TfLiteDelegate* delegate, TfLiteBufferHandle handle, TfLiteTensor* tensor);
  void (*FreeBufferHandle)(TfLiteContext* context, TfLiteDelegate* delegate, TfLiteBufferHandle* handle);
  int64_t flags;
  struct TfLiteOpaqueDelegateBuilder* opaque_delegate_builder;
};

#ifdef __cplusplus
}
#endif
#endif
