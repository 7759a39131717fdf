#include "base/path.h" /* forward */
