#include "commit/target.h" /* forward */
