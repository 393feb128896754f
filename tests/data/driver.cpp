// A stand-in for the CUDA driver. It describes four cards with RT cores, and can run nothing.
#include <cstdio>
#include <cstdlib>
#include <cstring>

static long setting(const char* name, long otherwise) {
    return getenv(name) ? atol(getenv(name)) : otherwise;
}

// The numbers of the visible cards: single digits, with commas between.
static const char* visible() {
    return getenv("CUDA_VISIBLE_DEVICES");
}

extern "C" {
int cuInit(unsigned) {
    return 0;
}

int cuDriverGetVersion(int* version) {
    *version = setting("STAND_IN_VERSION", 13000);
    return 0;
}

int cuDeviceGetCount(int* count) {
    *count = (strlen(visible()) + 1) / 2;
    return 0;
}

int cuDeviceGet(int* device, int number) {
    *device = visible()[2 * number] - '0';
    return 0;
}

int cuDeviceGetName(char* name, int size, int device) {
    snprintf(name, size, "Card %d", device);
    return 0;
}

// The compute capability is 8.9.
int cuDeviceGetAttribute(int* value, int which, int) {
    *value = which == 75 ? 8 : 9;
    return 0;
}

int cuDevicePrimaryCtxRetain(void** context, int) {
    *context = context;
    return 0;
}

int cuDevicePrimaryCtxRelease_v2(int) {
    return 0;
}

int cuCtxSetCurrent(void*) {
    return 0;
}

int cuMemGetInfo_v2(size_t* free, size_t* total) {
    *free = 1000;
    *total = 8000000000;
    return 0;
}

// As NVRTC, it is newer than any driver.
int nvrtcVersion(int* major, int* minor) {
    *major = 13;
    *minor = 9;
    return 0;
}
}
