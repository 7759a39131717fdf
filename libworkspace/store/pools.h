#include "store/content.h" /* forward */
