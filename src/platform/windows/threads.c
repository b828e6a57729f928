#include "platform/threads.h"

#include <process.h>
#include <windows.h>

void cn_lock(cn_mutex *mutex) {
  AcquireSRWLockExclusive((SRWLOCK *)mutex);
}

void cn_unlock(cn_mutex *mutex) {
  ReleaseSRWLockExclusive((SRWLOCK *)mutex);
}

void cn_destroy_mutex(cn_mutex *mutex) {}

void cn_wait_for_signal(cn_condition *condition, cn_mutex *locked) {
  SleepConditionVariableSRW((CONDITION_VARIABLE *)condition, (SRWLOCK *)locked, INFINITE, 0);
}

void cn_signal(cn_condition *condition) {
  WakeConditionVariable((CONDITION_VARIABLE *)condition);
}

void cn_call_once(cn_once *once, void (*function)(void)) {
  BOOL is_first;
  if (!InitOnceBeginInitialize((INIT_ONCE *)once, 0, &is_first, NULL) || !is_first) return;
  function();
  InitOnceComplete((INIT_ONCE *)once, 0, NULL);
}

static bool stay_loaded(void) {
  static const WCHAR anything_of_ours;
  HMODULE addon;
  return GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                            &anything_of_ours, &addon);
}

static unsigned WINAPI run_thread(void *address) {
  cn_thread *thread = address;
  thread->run(thread);
  return 0;
}

bool cn_start_thread(cn_thread *thread, size_t stack_bytes) {
  if (!stay_loaded()) return false;
  uintptr_t handle = _beginthreadex(NULL, (unsigned)stack_bytes, run_thread, thread,
                                    STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  if (handle) CloseHandle((HANDLE)handle); /* NOLINT(performance-no-int-to-ptr) */
  return handle != 0;
}

void cn_yield(void) {
  SwitchToThread();
}
