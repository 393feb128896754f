// Lets the host fold a pattern's constants, and bake displacement, with the kernels' own functions.
namespace pattern_math {
#include "pattern/value.h"

extern "C" void tetrace_pattern_math(u32 function, const Rgba* operands, Rgba* result) {
    *result = evaluate_math(function, operands[0], operands[1], operands[2], operands[3]);
}

extern "C" void tetrace_filtered_pattern_math(u32 function, const PatternValue* operands,
                                              PatternValue* result) {
    *result = evaluate_filtered_math(function, operands[0], operands[1], operands[2], operands[3]);
}

} // namespace pattern_math
