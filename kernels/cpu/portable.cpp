// The kernels for any CPU.
namespace portable {
#include "cpu/entry.h"
}

extern "C" const portable::Kernels TETRACE_PORTABLE = {};
