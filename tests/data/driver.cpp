// A stand-in for the CUDA driver. It describes four cards with RT cores, and can run nothing.
#include <cstdio>
#include <cstdlib>
#include <cstring>

static long setting(const char* name, long otherwise) {
    return getenv(name) ? atol(getenv(name)) : otherwise;
}

// Single digits, with commas between.
static const char* visible() {
    return getenv("CUDA_VISIBLE_DEVICES");
}

extern "C" {
int cuInit(unsigned) {
    return 0;
}

int cuDriverGetVersion(int* version) {
    return *version = setting("STAND_IN_VERSION", 13000), 0;
}

int cuDeviceGetCount(int* count) {
    return *count = (strlen(visible()) + 1) / 2, 0;
}

int cuDeviceGet(int* device, int number) {
    return *device = visible()[2 * number] - '0', 0;
}

int cuDeviceGetName(char* name, int size, int device) {
    return snprintf(name, size, "Card %d", device), 0;
}

// The compute capability is 8.9.
int cuDeviceGetAttribute(int* value, int which, int) {
    return *value = which == 75 ? 8 : 9, 0;
}

int cuDevicePrimaryCtxRetain(void** context, int) {
    return *context = context, 0;
}

int cuDevicePrimaryCtxRelease_v2(int) {
    return 0;
}

int cuCtxSetCurrent(void*) {
    return 0;
}

int cuMemGetInfo_v2(size_t* free, size_t* total) {
    return *free = 1000, *total = 8000000000, 0;
}

// As NVRTC, it is newer than any driver.
int nvrtcVersion(int* major, int* minor) {
    return *major = 13, *minor = 9, 0;
}
}
