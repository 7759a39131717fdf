#include "git/config.h" /* forward */
