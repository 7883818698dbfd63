/* What the library's C files and its Go share. */
#ifndef SKERRY_PRIVATE_H
#define SKERRY_PRIVATE_H

#define TFL_COMPILE_LIBRARY
#include "include/tensorflow/lite/c/c_api_experimental.h"
#include "include/tensorflow/lite/c/c_api_opaque.h"
#include "include/tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"

typedef struct {
  SkerryReporter callback; /* NULL stands for standard error. */
  void* user_data;
} Reporter;

/* What a call into Go returns. C reports it, so no Go lies beneath a reporter that throws or calls back. */
typedef struct {
  TfLiteStatus status;
  char* message; /* From malloc, or NULL. */
} Outcome;

/* These four are described in internal/abi/directory.go. */
enum { kOwnEntry, kKeylessEntry, kFirstSignature };

typedef struct {
  int32_t count;
  const int* indices;
  const char** keys;
  TfLiteTensor** tensors;
} Ports;

typedef struct {
  const char* key;
  Ports inputs, outputs;
} Entry;

typedef struct {
  int32_t signature_count, variable_count;
  const Entry* entries;
  const int* variables;
} Directory;

struct TfLiteModel {
  uintptr_t handle;
};

struct TfLiteInterpreterOptions {
  Reporter reporter;
  int32_t threads, delegate_threads;
  bool cancellable, wants_nnapi;
  char ignored[512]; /* What cannot be honoured. It is told later, since the reporter may not be set yet. */
};

struct TfLiteInterpreter {
  uintptr_t handle;
  Directory* directory;
  Reporter reporter;
  bool cancellable, has_run;
};

/* These tell a reporter, which may be NULL, and return a status. */
TfLiteStatus skerry_fail(const Reporter* reporter, const char* format, ...) __attribute__((format(printf, 2, 3)));
TfLiteStatus skerry_tell(const Reporter* reporter, Outcome outcome);

/* Whether this process is the child of a fork, in which Go would wait for ever for its threads. That is then reported. */
bool skerry_is_forked(const Reporter* reporter);

/* Makes a call into Go, and reports its outcome. */
#define CALL_GO(reporter, call) (skerry_is_forked(reporter) ? kTfLiteError : skerry_tell(reporter, call))

/* Makes the program's signal handlers run on a thread's signal stack, since they would overrun a stack of Go's.
 * Go does that only for those that are installed before it is loaded. It takes too long for every call. */
void skerry_move_signal_handlers(void);

/* Whether an argument is NULL, which is then reported. */
#define MISSING(reporter, argument) (!(argument) && skerry_fail(reporter, "%s: %s is NULL", __func__, #argument))

/* Whether an index names one of so many things. If not, that is reported. */
bool skerry_within(const Reporter* reporter, const char* thing, int32_t index, int32_t count);

/* Returns the threads that a delegate of XNNPACK's asks for, or 0 for any; for another delegate, -1. */
int32_t skerry_delegate_threads(const TfLiteDelegate* delegate);

void skerry_warn_of_ignored(const TfLiteInterpreterOptions* options);
TfLiteStatus skerry_resize(const TfLiteInterpreter* interpreter, int entry, int32_t input, const int* dims, int32_t rank);
TfLiteStatus skerry_allocate(const TfLiteInterpreter* interpreter, int entry);
TfLiteStatus skerry_invoke(TfLiteInterpreter* interpreter, int entry);

#endif
