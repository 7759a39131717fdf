#include "keep/keep.h" /* forward */
