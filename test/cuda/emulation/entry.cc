/* The emulated library's entry point. It wraps the plugin's own, which the build renames. */
#include <dlfcn.h>
#include <string.h>

#include <utility>

#include "device/plugin.h"
#include "emulation.h"

extern "C" const cn_plugin *wrapped_plugin(void);
extern "C" void *__real_dlopen(const char *name, int flags);

/* The linker sends the plugin's dlopen here. What it opens is in this very library. */
extern "C" void *__wrap_dlopen(const char *name, int flags) {
  Dl_info self;
  bool is_cublas = strncmp(name, "libcublas.so.", 13) == 0 && !emulation::has_fault("no-cublas");
  bool is_cudnn = strcmp(name, "libcudnn.so.9") == 0 && !emulation::has_fault("no-cudnn");
  bool is_nccl = strcmp(name, "libnccl.so.2") == 0 && !emulation::has_fault("no-nccl");
  bool is_solver =
      strncmp(name, "libcusolver.so.", 15) == 0 && !emulation::has_fault("no-cusolver");
  if (!(is_cublas || is_cudnn || is_nccl || is_solver) ||
      !dladdr(reinterpret_cast<void *>(wrapped_plugin), &self))
    return __real_dlopen("libcublas-that-is-absent.so", flags);
  return __real_dlopen(self.dli_fname, flags);
}

static decltype(cn_device::run) plugin_run;

static void run_and_log(const cn_device *device, const cn_command *command,
                        cn_workspace *workspace) {
  emulation::log_event(cn_info_of(command->kind)->name);
  plugin_run(device, command, workspace);
}

static void run_chain_and_log(const cn_device *device, const cn_chained *chain, int length,
                              cn_workspace *workspace) {
  emulation::log_event("CHAIN", length);
  wrapped_plugin()->launcher->run_chain(device, chain, length, workspace);
}

static const cn_device *open_with_log(int index, cn_error *error) {
  auto *device = const_cast<cn_device *>(wrapped_plugin()->open(index, error));
  auto held = emulation::lock();
  if (device) plugin_run = std::exchange(device->run, run_and_log);
  return device;
}

extern "C" __attribute__((visibility("default"))) const cn_plugin *catniff_plugin(void) {
  static const cn_plugin plugin = [] {
    cn_plugin wrapper = *wrapped_plugin();
    wrapper.emulated = true;
    wrapper.open = open_with_log;
    static cn_launcher launcher = *wrapper.launcher;
    launcher.run_chain = run_chain_and_log;
    wrapper.launcher = &launcher;
    return wrapper;
  }();
  return &plugin;
}
