#include "commit/repository.h" /* forward */
