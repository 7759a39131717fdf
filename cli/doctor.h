#pragma once

#include <stdbool.h>

/* Says on standard error what this machine lacks, and the fix. Returns whether it spoke. */
bool doctor_diagnose(void);
