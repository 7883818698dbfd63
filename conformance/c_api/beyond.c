/* What libskerry does where TensorFlow Lite's library refuses, crashes or differs. */
#include <limits.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"

static TfLiteModel* model_of_text(const char* text) { return TfLiteModelCreateWithErrorReporter(text, strlen(text), record, (void*)&checks); }

static void runs_saved_models(void) {
  TfLiteInterpreter* interpreter = open_interpreter("greeter");
  EXPECT(TfLiteInterpreterGetSignatureCount(interpreter) == 1 && !strcmp(TfLiteInterpreterGetSignatureKey(interpreter, 0), "serving_default"));
  TfLiteTensor *name = TfLiteInterpreterGetInputTensor(interpreter, 0), *times = TfLiteInterpreterGetInputTensor(interpreter, 1);
  EXPECT(!strcmp(name->name, "name") && !strcmp(times->name, "times"));
  OK(TfLiteInterpreterAllocateTensors(interpreter));
  EXPECT(holds(times, VALUES(int32_t, 2))); /* Its default. */
  REPORTS(TfLiteInterpreterInvoke(interpreter) == kTfLiteError, "\"name\" has no data");

  OK(TfLiteOpaqueTensorWriteString((TfLiteOpaqueTensor*)name, "100%", 4));
  OK(TfLiteInterpreterInvoke(interpreter));
  const TfLiteTensor* greeting = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  EXPECT(is(greeting->dims, SHAPE(2)) && has_string(greeting, 1, "hello 100%", 10));

  OK(TfLiteTensorCopyFromBuffer(name, "\1\0\0\0\14\0\0\0\15\0\0\0x", 13));
  times->data.i32[0] = 3;
  OK(TfLiteInterpreterInvoke(interpreter));
  EXPECT(is(greeting->dims, SHAPE(3)) && has_string(greeting, 2, "hello x", 7));
  REPORTS(!has_string(greeting, 3, "", 0), "no string 3");

  OK(TfLiteTensorCopyFromBuffer(name, "plain text", 10));
  REPORTS(TfLiteInterpreterInvoke(interpreter) == kTfLiteError, "a count, offsets and then text");
  TfLiteInterpreterDelete(interpreter);
}

#define GRAPH_OF(op)                                                          \
  "node {name: 'x' op: 'Placeholder' attr {key: 'dtype' value {type: DT_FLOAT}}}" \
  "node {name: 'y' op: '" op "' input: 'x' attr {key: 'T' value {type: DT_FLOAT}}}"

static void runs_graphs(void) {
  TfLiteInterpreter* interpreter = interpreter_of(model_of_text(GRAPH_OF("Neg")), new_options());
  OK(TfLiteInterpreterResizeInputTensor(interpreter, 0, SHAPE(2)));
  OK(TfLiteInterpreterAllocateTensors(interpreter));
  OK(TfLiteTensorCopyFromBuffer(TfLiteInterpreterGetInputTensor(interpreter, 0), VALUES(float, 1, -2)));
  OK(TfLiteInterpreterInvoke(interpreter));
  const TfLiteTensor* y = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  EXPECT(y->type == kTfLiteFloat32 && !strcmp(y->name, "y:0") && holds(y, VALUES(float, -1, 2)));
  TfLiteInterpreterDelete(interpreter);

  interpreter = interpreter_of(model_of_text(GRAPH_OF("Unheard")), new_options());
  REPORTS(TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteUnresolvedOps, "\"Unheard\" at node \"y\"");
  TfLiteInterpreterDelete(interpreter);
}

/* TensorFlow Lite does this too, in releases after the one that alike.c is put to. */
static void runs_signatures_without_a_key(void) {
  TfLiteInterpreter* interpreter = open_interpreter("signatures.tflite");
  TfLiteSignatureRunner* runner = allocated_runner(interpreter, NULL);
  EXPECT(!strcmp(TfLiteSignatureRunnerGetInputName(runner, 0), "factor"));
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);

  interpreter = open_interpreter("quantized.tflite");
  runner = allocated_runner(interpreter, NULL);
  OK(feed(runner, TfLiteInterpreterGetInputTensor(interpreter, 0)->name, VALUES(int8_t, 0, 0, 0, 0)));
  EXPECT(holds(fetch(runner, TfLiteInterpreterGetOutputTensor(interpreter, 0)->name), VALUES(int8_t, 15, 17, 19, 21)));
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);
}

static void explains_mistakes(void) {
  TfLiteInterpreter* interpreter = open_interpreter("signatures.tflite");
  REPORTS(!TfLiteInterpreterGetInputTensor(interpreter, 2), "no input 2");
  REPORTS(!TfLiteInterpreterGetOutputTensor(interpreter, -1), "no output -1");
  REPORTS(!TfLiteInterpreterGetVariableTensor(interpreter, 0), "no variable 0");
  REPORTS(!TfLiteInterpreterGetSignatureRunner(interpreter, "amplfy"), "there are \"amplify\", \"count\"");
  TfLiteSignatureRunner* runner = TfLiteInterpreterGetSignatureRunner(interpreter, "amplify");
  TfLiteTensor* x = TfLiteSignatureRunnerGetInputTensor(runner, "x");
  REPORTS(!TfLiteSignatureRunnerGetOutputTensor(runner, NULL), "name is NULL");
  REPORTS(TfLiteTensorDim(x, 2) == -1, "no axis 2");
  REPORTS(feed(runner, "x", VALUES(float, 1, 2)) == kTfLiteError, "call AllocateTensors first");
  REPORTS(TfLiteOpaqueTensorWriteString((TfLiteOpaqueTensor*)x, "", 0) == kTfLiteError, "holds FLOAT32");
  REPORTS(TfLiteSignatureRunnerResizeInputTensor(runner, "x", SHAPE(-1, 2)) == kTfLiteError, x->name);
  REPORTS(TfLiteSignatureRunnerResizeInputTensor(runner, "x", NULL, 2) == kTfLiteError, "cannot read a shape");
  REPORTS(TfLiteInterpreterResizeInputTensor(interpreter, 0, SHAPE(INT_MAX, INT_MAX, INT_MAX)) == kTfLiteError, "tensor");
  REPORTS(TfLiteInterpreterResizeInputTensor(interpreter, 0, (int[1000]){0}, 1000) == kTfLiteError, "1000");

  OK(TfLiteSignatureRunnerAllocateTensors(runner));
  REPORTS(feed(runner, "x", VALUES(float, 1)) == kTfLiteError, "has 8 bytes, but the buffer has 4");
  REPORTS(feed(runner, "x", NULL, 8) == kTfLiteError, "is NULL");
  OK(feed(runner, "x", VALUES(float, 1, 2)));
  EXPECT(holds(fetch(runner, "sums"), VALUES(float, 3)));
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);
}

static void tells_standard_error_without_a_reporter(void) {
  FILE* log = tmpfile();
  int saved = dup(STDERR_FILENO);
  dup2(fileno(log), STDERR_FILENO);
  bool refused = TfLiteInterpreterInvoke(NULL) && TfLiteSignatureRunnerInvoke(NULL) && !TfLiteTensorData(NULL) &&
                 !TfLiteModelCreateFromFile(NULL) && !TfLiteModelCreateFromFile("absent");
  dup2(saved, STDERR_FILENO);
  char text[1024] = "";
  rewind(log);
  EXPECT(refused && fread(text, 1, sizeof text - 1, log));
  EXPECT(strstr(text, "skerry: TfLiteInterpreterInvoke: interpreter is NULL\n") && strstr(text, "skerry: cannot open the model absent"));
  fclose(log);
}

/* Go panics on memory that it may not read. */
static void contains_panics(void) {
  void* unreadable = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  REPORTS(!TfLiteModelCreateWithErrorReporter(unreadable, 4096, record, (void*)&checks), "");
  TfLiteInterpreter* interpreter = open_interpreter("quantized.tflite");
  REPORTS(TfLiteInterpreterResizeInputTensor(interpreter, 0, unreadable, 2) == kTfLiteError, "");
  OK(TfLiteInterpreterAllocateTensors(interpreter));
  OK(TfLiteInterpreterInvoke(interpreter));
  TfLiteInterpreterDelete(interpreter);
}

static void runs_without_delegates(void) {
  TfLiteDelegate foreign = {0};
  TfLiteInterpreterOptions* options = new_options();
  TfLiteInterpreterOptionsAddDelegate(options, &foreign);
  TfLiteInterpreterOptionsAddCustomOp(options, "Mine", &(TfLiteRegistration){0}, 1, 1);
  TfLiteInterpreterOptionsSetUseNNAPI(options, true);
  TfLiteInterpreter* interpreter;
  REPORTS((interpreter = interpreter_of(open_model("quantized.tflite"), options)), "ignores: a delegate, the custom op Mine, NNAPI");
  REPORTS(TfLiteInterpreterModifyGraphWithDelegate(interpreter, &foreign) == kTfLiteDelegateError, "still runs");
  TfLiteXNNPackDelegateOptions defaults = TfLiteXNNPackDelegateOptionsDefault();
  TfLiteDelegate* xnnpack = TfLiteXNNPackDelegateCreate(&defaults);
  OK(TfLiteInterpreterModifyGraphWithDelegate(interpreter, xnnpack));
  OK(TfLiteInterpreterAllocateTensors(interpreter));
  OK(TfLiteInterpreterInvoke(interpreter));
  EXPECT(holds(TfLiteInterpreterGetOutputTensor(interpreter, 0), VALUES(int8_t, 15, 17, 19, 21)));
  TfLiteInterpreterDelete(interpreter);
  TfLiteXNNPackDelegateDelete(xnnpack);
}

static void reads_the_environment_at_each_opening(void) {
  setenv("SKERRY_MAX_MEMORY", "1MiB", 1);
  TfLiteInterpreter* interpreter = open_interpreter("quantized.tflite");
  unsetenv("SKERRY_MAX_MEMORY");
  for (int rows = 200000; rows <= 400000; rows *= 2) { /* The tensors are over it together, and then each alone. */
    OK(TfLiteInterpreterResizeInputTensor(interpreter, 0, SHAPE(rows, 4)));
    REPORTS(TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteError, "SKERRY_MAX_MEMORY");
  }
  OK(TfLiteInterpreterResizeInputTensor(interpreter, 0, SHAPE(2, 4)));
  OK(TfLiteInterpreterAllocateTensors(interpreter));
  TfLiteInterpreterDelete(interpreter);
}

static _Atomic int alarms;

static void fill_the_stack(int signal) {
  volatile char frame[16 << 10];
  for (size_t i = 0; i < sizeof frame; i++) frame[i] = signal;
  alarms++;
}

/* On a stack of Go's, which is far smaller, such a handler would overwrite what lies next to it. */
static void survives_signal_handlers(void) {
  TfLiteInterpreter* interpreter = open_interpreter("signatures.tflite");
  TfLiteSignatureRunner* runner = allocated_runner(interpreter, "spin");
  OK(feed(runner, "trips", VALUES(int32_t, 2000)));
  signal(SIGALRM, fill_the_stack);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
  bool right = true;
  while (right && alarms < 100) {
    right = !TfLiteSignatureRunnerInvoke(runner) && holds(TfLiteSignatureRunnerGetOutputTensor(runner, "done"), VALUES(int32_t, 2000));
  }
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  struct sigaction action;
  EXPECT(right && !sigaction(SIGALRM, NULL, &action) && action.sa_handler == fill_the_stack && action.sa_flags & SA_ONSTACK);
  TfLiteSignatureRunnerDelete(runner);
  TfLiteInterpreterDelete(interpreter);
}

static void refuses_in_a_forked_child(void) {
  TfLiteInterpreter* interpreter = open_interpreter("quantized.tflite");
  if (!fork()) {
    REPORTS(TfLiteInterpreterAllocateTensors(interpreter) == kTfLiteError, "fork");
    REPORTS(!open_model("quantized.tflite"), "fork");
    _exit(failures);
  }
  int status;
  EXPECT(wait(&status) > 0 && status == 0);
  OK(TfLiteInterpreterAllocateTensors(interpreter));
  TfLiteInterpreterDelete(interpreter);
}

int main(void) {
  runs_saved_models();
  runs_graphs();
  runs_signatures_without_a_key();
  explains_mistakes();
  tells_standard_error_without_a_reporter();
  contains_panics();
  runs_without_delegates();
  reads_the_environment_at_each_opening();
  survives_signal_handlers();
  refuses_in_a_forked_child();
  return verdict();
}
