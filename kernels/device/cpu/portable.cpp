// The kernels for any CPU.
namespace portable {
#include "device/cpu/entry.h"
}

extern "C" const portable::Kernels TETRACE_PORTABLE = {};
