#include "status.h" /* forward */
