#include "session/registry.h" /* forward */
