// The C interface to a live stage: one that the caller holds, and sends to Tetrace in parts as they change.
// A part is some prims in USD's own schemas, with times in frames from the current one.
//
// Text is UTF-8. No pointer that is passed in is kept. One thread at a time may use a stage or a part.
// This interface serves the Hydra delegate that is built with it, and may change from release to release.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct TetraceStage TetraceStage;
typedef struct TetracePart TetracePart;

// The type of a value's components.
typedef enum TetraceType {
    TETRACE_BOOL,
    TETRACE_INT32,
    TETRACE_INT64,
    TETRACE_FLOAT,
    TETRACE_DOUBLE,
    // Floats, with each quaternion's real part first.
    TETRACE_QUATERNION,
    // Pointers to strings.
    TETRACE_TEXT,
} TetraceType;

// One value of a field: `count` components, of which `width` make an element.
typedef struct TetraceSample {
    double time;
    const void* components;
    size_t count;
    uint32_t width;
    TetraceType type;
} TetraceSample;

// What a stage holds, and how much work its edits have taken so far.
typedef struct TetraceStatistics {
    uint64_t parts_read;
    uint64_t models_made;
    uint64_t models;
    uint64_t copies;
    uint64_t tets;
    uint64_t samples;
    uint64_t samples_wanted;
} TetraceStatistics;

TetracePart* tetrace_new_part(void);
void tetrace_free_part(TetracePart* part);

// Sets one of Sdf's fields on a prim, a property or the stage's root. A fault is told when the part is used.
void tetrace_set(TetracePart* part, const char* path, const char* field, const TetraceSample* samples,
                 size_t count);

// `device` is auto, optix, cuda or cpu. If that cannot be opened, every call on the stage fails.
TetraceStage* tetrace_new_stage(const char* device);
void tetrace_free_stage(TetraceStage* stage);

// Takes the part with the camera and the RenderSettings, the time codes of the current frame and of the
// first, and the names of the layers that will be read. It must come before any other part.
bool tetrace_set_view(TetraceStage* stage, const TetracePart* part, double frame, double first_frame,
                      const char* const* layers, size_t layer_count);

// Adds or replaces the part with this name or, with a null part, removes it.
bool tetrace_put(TetraceStage* stage, const char* name, const TetracePart* part);

// Compiles what has changed, and adds samples for about so many seconds.
bool tetrace_refine(TetraceStage* stage, double seconds, bool* is_finished);

// How many floats a pixel has in the layer with this name, or zero if there is no such layer.
size_t tetrace_layer_components(const char* layer);

// Copies a layer of the picture so far, from the top row down. `count` must be the number of its floats.
bool tetrace_read(TetraceStage* stage, const char* layer, float* values, size_t count);

TetraceStatistics tetrace_statistics(const TetraceStage* stage);

// The cause of the last call that returned false, and the oldest warning that has not been taken or else
// null. Both last until the next call on the stage.
const char* tetrace_error(const TetraceStage* stage);
const char* tetrace_next_warning(TetraceStage* stage);

#ifdef __cplusplus
}
#endif
