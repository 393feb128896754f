#include "sampling.h"

#include <algorithm>
#include <set>

namespace hdTetrace {

Samples sample(const Sampled& source, const Span& span, Course course) {
    // A curved course is followed in this many steps while the shutter is open.
    constexpr int CURVED_STEPS = 8;
    if (!source) {
        return {};
    }

    std::set<float> times = {0.0f};
    const int steps = course == Course::CURVED ? CURVED_STEPS : 1;
    for (int step = 0; step <= steps; ++step) {
        times.insert(span.shutter_open + (span.shutter_close - span.shutter_open) * step / steps);
    }
    if (span.has_motion_pass) {
        times.insert({-1.0f, 1.0f});
    }

    std::vector<float> authored;
    const float first = *times.begin();
    const float last = *times.rbegin();
    if (first == last || !source->GetContributingSampleTimesForInterval(first, last, &authored)) {
        return {{0.0, source->GetValue(0.0f)}};
    }
    const auto is_within = [&](float time) { return first < time && time < last; };
    std::copy_if(authored.begin(), authored.end(), std::inserter(times, times.end()), is_within);

    Samples samples;
    for (const float time : times) {
        samples.push_back({time, source->GetValue(time)});
    }
    const auto is_as_first = [&](const Sample& other) { return other.value == samples[0].value; };
    if (std::all_of(samples.begin(), samples.end(), is_as_first)) {
        return {{0.0, samples[0].value}};
    }
    return samples;
}

} // namespace hdTetrace
