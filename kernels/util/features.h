// What this compilation must be able to render. A GPU is given only the code that its shot needs, which saves registers.
#pragma once
#include "layout.h"

#ifndef FEATURES
#define FEATURES FEATURE_ALL
#endif

constexpr bool WORLD_TETS = FEATURES & FEATURE_IRREGULAR, ALPHA_TESTS = WORLD_TETS;
constexpr bool RICH = FEATURES & FEATURE_RICH, PASSES = FEATURES & FEATURE_PASSES;

// Only the kernels for shots with splats know of them.
constexpr bool SPLATS = FEATURES & FEATURE_SPLATS;
