#include "ops/policy.h" /* forward */
