// What this compilation must be able to render. A GPU is given only the code that its shot needs, which
// saves registers. src/layout/device.rs describes each feature.
#pragma once
#include "layout.h"

#ifndef FEATURES
#define FEATURES FEATURE_ALL
#endif

// Some tets may be traced in world space.
constexpr bool WORLD_TETS = FEATURES & FEATURE_WORLD_TETS;
// Some surfaces may be partly clear.
constexpr bool ALPHA_TESTS = FEATURES & FEATURE_ALPHA;
// The shot may go beyond opaque metals and plastics under suns and an environment, seen through a pinhole.
constexpr bool RICH = FEATURES & FEATURE_RICH;
// The film may have more planes than the beauty.
constexpr bool PASSES = FEATURES & FEATURE_PASSES;
// Some meshes may be splats. This comes only with the features of all surfaces.
constexpr bool SPLATS = FEATURES & FEATURE_SPLATS;
// Some materials may have patterns. This comes only with the features of all surfaces.
constexpr bool PATTERNS = FEATURES & FEATURE_PATTERNS;
// Some lights may be those of UsdLux. This comes only with `RICH`.
constexpr bool LUX = FEATURES & FEATURE_LUX;
// Some skins may have dual quaternions, which their normals must follow. This comes only with `RICH`.
constexpr bool DUAL_QUATERNIONS = FEATURES & FEATURE_DUAL_QUATERNIONS;
// Some materials may have all of OpenPBR's layers, and scatter light inside. This comes only with `PATTERNS`.
constexpr bool OPEN_PBR = FEATURES & FEATURE_OPEN_PBR;
// Some lookups may read paged images. This comes only with `PATTERNS`.
constexpr bool PAGING = FEATURES & FEATURE_PAGING;
// Some meshes may have curves or points, and some materials may be hair. This comes only with `RICH`.
constexpr bool CURVES = FEATURES & FEATURE_CURVES;
// There may be an atmosphere, aerial perspective or volumes. This comes only with `RICH`.
constexpr bool VOLUMES = FEATURES & FEATURE_VOLUMES;
// The film may be deep. This comes only with `RICH` and `PASSES`.
constexpr bool DEEP = FEATURES & FEATURE_DEEP;
