#include "policy/options.h" /* forward */
