/* Go's runtime asks two things of its process, which a program written for TensorFlow Lite does not know of. */
#include "private.h"

#ifdef _WIN32

bool skerry_is_forked(const Reporter* reporter) { return false; }
void skerry_move_signal_handlers(void) {}

#else

#include <pthread.h>
#include <signal.h>

static bool forked;

static void note_fork(void) { forked = true; }

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, note_fork); }

bool skerry_is_forked(const Reporter* reporter) {
  if (forked) skerry_fail(reporter, "libskerry's threads do not survive a fork: fork before the library is loaded, or exec afterwards");
  return forked;
}

void skerry_move_signal_handlers(void) {
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action;
    if (sigaction(number, NULL, &action) || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) continue;
    if (action.sa_flags & SA_ONSTACK) continue;
    action.sa_flags |= SA_ONSTACK;
    sigaction(number, &action, NULL);
  }
}

#endif
