// Renders any shot.
constexpr unsigned BLOCKS = 4;
#include "cuda/render.h"
