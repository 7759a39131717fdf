#include "sandbox/sandbox.h" /* forward */
