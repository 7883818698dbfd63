#include "_cgo_export.h"

const char* TfLiteVersion(void) { return "2.19.1"; }
const char* TfLiteExtensionApisVersion(void) { return TfLiteVersion(); }
int TfLiteSchemaVersion(void) { return 3; }

static TfLiteModel* adopt(uintptr_t handle, const Reporter* reporter) {
  TfLiteModel* model = malloc(sizeof *model);
  if (!model) {
    CALL_GO(reporter, skerryReleaseModel(handle));
    skerry_fail(reporter, "there is no memory for a model");
    return NULL;
  }
  model->handle = handle;
  return model;
}

TfLiteModel* TfLiteModelCreateWithErrorReporter(const void* data, size_t size, SkerryReporter callback, void* user_data) {
  Reporter reporter = {callback, user_data};
  uintptr_t handle;
  skerry_move_signal_handlers();
  if (MISSING(&reporter, data) || CALL_GO(&reporter, skerryOpenBytes((void*)data, size, &handle))) return NULL;
  return adopt(handle, &reporter);
}

TfLiteModel* TfLiteModelCreateFromFileWithErrorReporter(const char* path, SkerryReporter callback, void* user_data) {
  Reporter reporter = {callback, user_data};
  uintptr_t handle;
  skerry_move_signal_handlers();
  if (MISSING(&reporter, path) || CALL_GO(&reporter, skerryOpen((char*)path, &handle))) return NULL;
  return adopt(handle, &reporter);
}

TfLiteModel* TfLiteModelCreate(const void* data, size_t size) { return TfLiteModelCreateWithErrorReporter(data, size, NULL, NULL); }
TfLiteModel* TfLiteModelCreateFromFile(const char* path) { return TfLiteModelCreateFromFileWithErrorReporter(path, NULL, NULL); }

void TfLiteModelDelete(TfLiteModel* model) {
  if (model) CALL_GO(NULL, skerryReleaseModel(model->handle));
  free(model);
}
