#include "platform/threads.h"

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>

void cn_lock(cn_mutex *mutex) {
  pthread_mutex_lock(mutex);
}

void cn_unlock(cn_mutex *mutex) {
  pthread_mutex_unlock(mutex);
}

void cn_destroy_mutex(cn_mutex *mutex) {
  pthread_mutex_destroy(mutex);
}

void cn_wait_for_signal(cn_condition *condition, cn_mutex *locked) {
  pthread_cond_wait(condition, locked);
}

void cn_signal(cn_condition *condition) {
  pthread_cond_signal(condition);
}

void cn_call_once(cn_once *once, void (*function)(void)) {
  pthread_once(once, function);
}

/* Elsewhere the linker's `-z nodelete` does this. */
static bool stay_loaded(void) {
#ifdef __APPLE__
  static const char anything_of_ours;
  Dl_info addon;
  return dladdr(&anything_of_ours, &addon) && dlopen(addon.dli_fname, RTLD_LAZY | RTLD_NODELETE);
#else
  return true;
#endif
}

static void *run_thread(void *address) {
  cn_thread *thread = address;
  thread->run(thread);
  return NULL;
}

bool cn_start_thread(cn_thread *thread, size_t stack_bytes) {
  pthread_attr_t attributes;
  if (!stay_loaded() || pthread_attr_init(&attributes) != 0) return false;
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  /* Signals are for Node's threads. A new thread inherits this mask. */
  sigset_t all, previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t id;
  bool has_started = pthread_create(&id, &attributes, run_thread, thread) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  pthread_attr_destroy(&attributes);
  return has_started;
}

void cn_yield(void) {
  sched_yield();
}
