#pragma once

#include "base/sync.h"
