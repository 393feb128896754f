// Renders a shot with no world-space tets and no alpha. Without their code, it needs fewer registers.
#define PLAIN_SHOT
constexpr unsigned BLOCKS = 5;
#include "cuda/render.h"
