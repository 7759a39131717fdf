#include "store/unsynced.h" /* forward */
