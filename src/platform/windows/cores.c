#include <windows.h>

#include "platform/platform.h"

/* A container's limit is a job's hard cap, in ten-thousandths of the whole machine. */
static int cap_by_job(int cores, int machine_cores) {
  enum { WHOLE = 10000 };
  const DWORD capped = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION job = {0};
  if (!QueryInformationJobObject(NULL, JobObjectCpuRateControlInformation, &job, sizeof job,
                                 NULL) ||
      (job.ControlFlags & capped) != capped)
    return cores;
  int quota = ((int)job.CpuRate * machine_cores + WHOLE - 1) / WHOLE;
  return quota < cores ? quota : cores;
}

int cn_usable_cores(void) {
  int machine_cores = (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), cores = machine_cores;
  DWORD_PTR allowed, present;
  /* The mask is 0 for a process that spans groups of 64 cores. */
  if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present) && allowed)
    cores = __builtin_popcountll(allowed);
  cores = cap_by_job(cores, machine_cores);
  return cores > 1 ? cores : 1;
}
