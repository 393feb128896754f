// Samples a data source over the times that a frame looks at.
#pragma once
#include "data_sources.h"

namespace hdTetrace {

// A value, so many frames after the current one.
struct Sample {
    double time;
    VtValue value;

    bool operator==(const Sample& other) const {
        return time == other.time && value == other.value;
    }
};

using Samples = std::vector<Sample>;

// The times that a frame looks at, in frames from its own.
struct Span {
    double shutter_open = 0.0;
    double shutter_close = 0.0;
    // Whether a pass measures motion to the next frame and to the last.
    bool has_motion_pass = false;

    bool operator==(const Span& other) const {
        return shutter_open == other.shutter_open && shutter_close == other.shutter_close &&
               has_motion_pass == other.has_motion_pass;
    }
};

// How a value goes from one of its samples to the next.
enum class Course {
    STRAIGHT,
    // It may turn, as a transform does, so it is sampled between them too.
    CURVED,
};

// A source's values over a span. There is just one if it does not change, and none if there is no source.
Samples sample(const Sampled& source, const Span& span, Course course);

} // namespace hdTetrace
