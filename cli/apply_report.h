#include "apply.h" /* forward */
