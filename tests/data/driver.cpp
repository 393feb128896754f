// A stand-in for the CUDA driver, NVRTC and OptiX. It describes some cards, and can run nothing.
#include <unistd.h>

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

static const char* optix_error_name(int) {
    return "OPTIX_ERROR_INTERNAL_ERROR";
}

static int optix_create_context(void*, const void*, void** context) {
    *context = context;
    return 0;
}

static int optix_destroy_context(void*) {
    return 0;
}

static int optix_property(void*, int property, unsigned* value, size_t size) {
    const int invalid_value = 7001;
    switch (size == sizeof *value ? property : 0) {
        case 0x2004:
            *value = setting("STAND_IN_INSTANCES", 1 << 28);
            return 0;
        case 0x2005:
            *value = setting("STAND_IN_RT_CORES", 30);
            return 0;
        case 0x2006:
            *value = setting("STAND_IN_INSTANCE_ID", (1 << 28) - 1);
            return 0;
        default:
            return invalid_value;
    }
}

// This is how the denoiser fails when its weights are missing.
static int optix_create_denoiser(void*, int, const void*, void**) {
    const int internal_error = 7990;
    return internal_error;
}

extern "C" {
int optixQueryFunctionTable(int, unsigned, const void*, const void*, void** table, size_t size) {
    // An entry that no test should reach stops the program.
    for (size_t entry = 0; entry < size / sizeof *table; entry++) {
        table[entry] = (void*)abort;
    }
    table[0] = (void*)optix_error_name;
    table[2] = (void*)optix_create_context;
    table[3] = (void*)optix_destroy_context;
    table[4] = (void*)optix_property;
    table[40] = (void*)optix_create_denoiser;
    return 0;
}

int cuInit(unsigned) {
    usleep(1000 * setting("STAND_IN_START_MILLISECONDS", 0));
    return setting("STAND_IN_START_ERROR", 0);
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

// It knows only the two digits of the compute capability.
int cuDeviceGetAttribute(int* value, int which, int) {
    const int major = 75;
    long capability = setting("STAND_IN_CAPABILITY", 89);
    *value = which == major ? capability / 10 : capability % 10;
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
