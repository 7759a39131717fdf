#include "gitstate/blobs.h" /* forward */
