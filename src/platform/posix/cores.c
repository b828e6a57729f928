#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "platform/affinity.h"
#include "platform/platform.h"

#ifdef __APPLE__
#include <sys/sysctl.h>
#endif

#ifdef __linux__

/* Reads up to two whole numbers from a cgroup file. A word such as "max" reads as 0. */
static void read_numbers(const char *mount, const char *group, const char *name, long numbers[2]) {
  char path[PATH_MAX + 64];
  char line[64];
  numbers[0] = numbers[1] = 0;
  snprintf(path, sizeof path, "%s%s/%s", mount, group, name);
  FILE *file = fopen(path, "re");
  if (!file) return;
  if (fgets(line, sizeof line, file)) {
    char *rest;
    numbers[0] = strtol(line, &rest, 10);
    numbers[1] = strtol(rest, NULL, 10);
  }
  fclose(file);
}

/* One group's quota in cores, rounded up; INT_MAX when it has none. */
static long group_quota(const char *group, bool unified) {
  long quota[2];
  if (unified) {
    read_numbers("/sys/fs/cgroup", group, "cpu.max", quota);
  } else {
    long period[2];
    read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_quota_us", quota);
    read_numbers("/sys/fs/cgroup/cpu", group, "cpu.cfs_period_us", period);
    quota[1] = period[0];
  }
  return quota[0] > 0 && quota[1] > 0 ? (quota[0] + quota[1] - 1) / quota[1] : INT_MAX;
}

/* Caps `cores` by every quota from this process's group up to the root. */
static int cap_by_cgroup(int cores) {
  FILE *file = fopen("/proc/self/cgroup", "re");
  if (!file) return cores;
  char line[PATH_MAX]; /* "id:controllers:group"; version 2 lists no controllers */
  while (fgets(line, sizeof line, file)) {
    line[strcspn(line, "\n")] = '\0';
    char *controllers = strchr(line, ':');
    char *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group) continue;
    *group++ = '\0';
    bool unified = *controllers == '\0';
    if (!unified && (!strstr(controllers, "cpu") || strcmp(controllers, "cpuset") == 0)) continue;
    for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
      *end = '\0';
      long quota = group_quota(group, unified);
      if (quota < cores) cores = (int)quota;
    }
  }
  fclose(file);
  return cores;
}

#endif

int cn_usable_cores(void) {
  int cores = (int)sysconf(_SC_NPROCESSORS_ONLN);
  cn_core_set allowed;
  if (cn_allowed_cores(&allowed)) cores = cn_count_shared_cores(&allowed, &allowed);
#ifdef __linux__
  cores = cap_by_cgroup(cores);
#elif defined(__APPLE__)
  /* Every op would wait for the chunk that an efficiency core took. */
  int fast_cores;
  size_t size = sizeof fast_cores;
  if (sysctlbyname("hw.perflevel0.logicalcpu", &fast_cores, &size, NULL, 0) == 0)
    cores = fast_cores;
#endif
  return cores > 1 ? cores : 1;
}
