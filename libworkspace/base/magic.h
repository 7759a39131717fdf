#include "base/real.h" /* forward */
