#include "net/registries.h" /* forward */
