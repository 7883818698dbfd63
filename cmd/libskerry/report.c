#include <stdio.h>
#include <string.h>

#include "private.h"

static void call(const Reporter* reporter, const char* format, ...) {
  va_list args;
  va_start(args, format);
  reporter->callback(reporter->user_data, format, args);
  va_end(args);
}

/* The message goes in the format, with each % doubled, since some bindings print only that or mishandle the arguments. */
static void deliver(const Reporter* reporter, const char* message) {
  char* format = reporter && reporter->callback ? malloc(2 * strlen(message) + 1) : NULL;
  if (!format) {
    fprintf(stderr, "skerry: %s\n", message);
    return;
  }
  char* end = format;
  for (; *message; message++) {
    if (*message == '%') *end++ = '%';
    *end++ = *message;
  }
  *end = '\0';
  call(reporter, format);
  free(format);
}

TfLiteStatus skerry_fail(const Reporter* reporter, const char* format, ...) {
  char message[1024];
  va_list args;
  va_start(args, format);
  vsnprintf(message, sizeof message, format, args);
  va_end(args);
  deliver(reporter, message);
  return kTfLiteError;
}

TfLiteStatus skerry_tell(const Reporter* reporter, Outcome outcome) {
  if (outcome.message) deliver(reporter, outcome.message);
  free(outcome.message);
  return outcome.status;
}

bool skerry_within(const Reporter* reporter, const char* thing, int32_t index, int32_t count) {
  if (index >= 0 && index < count) return true;
  skerry_fail(reporter, "there is no %s %d, but only %d, numbered from 0", thing, index, count);
  return false;
}
