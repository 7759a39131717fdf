#include "store/store.h" /* forward */
