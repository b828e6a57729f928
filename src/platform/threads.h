/* Threads and locks. C11 has them too, but neither macOS nor MinGW does. */
#ifndef CN_PLATFORM_THREADS_H
#define CN_PLATFORM_THREADS_H

#include <stdbool.h>
#include <stddef.h>

#ifdef _WIN32
/* Windows keeps each in one pointer, so <windows.h> and its macros need not be included here. */
typedef struct cn_mutex {
  void *state;
} cn_mutex;
typedef struct cn_condition {
  void *state;
} cn_condition;
typedef struct cn_once {
  void *state;
} cn_once;
#define CN_MUTEX_INIT \
  { NULL }
#define CN_CONDITION_INIT \
  { NULL }
#define CN_ONCE_INIT \
  { NULL }
#else
#include <pthread.h>
typedef pthread_mutex_t cn_mutex;
typedef pthread_cond_t cn_condition;
typedef pthread_once_t cn_once;
#define CN_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER
#define CN_CONDITION_INIT PTHREAD_COND_INITIALIZER
#define CN_ONCE_INIT PTHREAD_ONCE_INIT
#endif

void cn_lock(cn_mutex *mutex);
void cn_unlock(cn_mutex *mutex);
void cn_destroy_mutex(cn_mutex *mutex);

/* It may return without a signal. */
void cn_wait_for_signal(cn_condition *condition, cn_mutex *locked);
void cn_signal(cn_condition *condition);

void cn_call_once(cn_once *once, void (*function)(void));

/* A thread that runs until the process ends. It must stay at one address. */
typedef struct cn_thread {
  void (*run)(struct cn_thread *self);
} cn_thread;

/* The addon then stays loaded, even if the worker that loaded it ends. False on failure. */
bool cn_start_thread(cn_thread *thread, size_t stack_bytes);
/* Offers the core to another thread. */
void cn_yield(void);

#endif
