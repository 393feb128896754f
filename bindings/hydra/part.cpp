#include "part.h"

#include <pxr/base/gf/half.h>
#include <pxr/base/gf/quatd.h>
#include <pxr/base/gf/quatf.h>
#include <pxr/base/gf/quath.h>
#include <pxr/base/tf/span.h>
#include <pxr/imaging/hd/types.h>

#include <deque>
#include <optional>

namespace hdTetrace {
namespace {

// The elements of a value that is a `T` or an array of those.
template <typename T>
std::optional<TfSpan<const T>> elements_of(const VtValue& value) {
    if (value.IsHolding<T>()) {
        return TfSpan<const T>(&value.UncheckedGet<T>(), 1);
    }
    if (value.IsHolding<VtArray<T>>()) {
        return TfMakeConstSpan(value.UncheckedGet<VtArray<T>>());
    }
    return std::nullopt;
}

size_t bytes_of(TetraceType type) {
    switch (type) {
        case TETRACE_BOOL:
            return sizeof(bool);
        case TETRACE_INT64:
        case TETRACE_DOUBLE:
            return sizeof(double);
        case TETRACE_TEXT:
            return sizeof(const char*);
        default:
            return sizeof(float);
    }
}

} // namespace

template <typename T>
bool Components::take_integers(TetraceType type) {
    const auto elements = elements_of<T>(value);
    if (elements) {
        whole = {0.0, elements->data(), size_t(elements->size()), 1, type};
    }
    return bool(elements);
}

template <typename Quaternion>
bool Components::take_quaternions() {
    const auto elements = elements_of<Quaternion>(value);
    if (elements) {
        for (const Quaternion& element : *elements) {
            const GfQuatf rotation(element);
            const GfVec3f& axis = rotation.GetImaginary();
            floats.insert(floats.end(), {rotation.GetReal(), axis[0], axis[1], axis[2]});
        }
        whole = {0.0, floats.data(), floats.size(), 4, TETRACE_QUATERNION};
    }
    return bool(elements);
}

template <typename T, typename ToText>
bool Components::take_texts(ToText to_text) {
    const auto elements = elements_of<T>(value);
    if (elements) {
        std::transform(elements->begin(), elements->end(), std::back_inserter(texts), to_text);
        for (const std::string& text : texts) {
            text_pointers.push_back(text.c_str());
        }
        whole = {0.0, text_pointers.data(), texts.size(), 1, TETRACE_TEXT};
    }
    return bool(elements);
}

// Takes the numbers, vectors and matrices that Hydra has types for.
void Components::take_tuples() {
    const HdTupleType tuple = HdGetValueTupleType(value);
    if (tuple.type == HdTypeInvalid) {
        return;
    }
    const uint32_t width = HdGetComponentCount(tuple.type);
    const size_t count = tuple.count * width;
    const void* data = HdGetValueData(value);
    switch (HdGetComponentType(tuple.type)) {
        case HdTypeInt32:
        case HdTypeUInt32:
            whole = {0.0, data, count, width, TETRACE_INT32};
            break;
        case HdTypeFloat:
            whole = {0.0, data, count, width, TETRACE_FLOAT};
            break;
        case HdTypeDouble:
            whole = {0.0, data, count, width, TETRACE_DOUBLE};
            break;
        case HdTypeHalfFloat:
            floats.assign(static_cast<const GfHalf*>(data), static_cast<const GfHalf*>(data) + count);
            whole = {0.0, floats.data(), count, width, TETRACE_FLOAT};
            break;
        default:
            break;
    }
}

Components::Components(const VtValue& source, AssetFiles& assets) : value(source) {
    const bool is_taken =
        value.IsEmpty() || take_integers<bool>(TETRACE_BOOL) || take_integers<int64_t>(TETRACE_INT64) ||
        take_integers<uint64_t>(TETRACE_INT64) || take_quaternions<GfQuath>() ||
        take_quaternions<GfQuatf>() || take_quaternions<GfQuatd>() ||
        take_texts<std::string>([](const std::string& text) { return text; }) ||
        take_texts<TfToken>([](const TfToken& token) { return token.GetString(); }) ||
        take_texts<SdfPath>([](const SdfPath& path) { return path.GetString(); }) ||
        take_texts<SdfAssetPath>([&](const SdfAssetPath& asset) { return assets.file_of(asset); });
    if (!is_taken) {
        take_tuples();
    }
}

TetraceSample Components::element(size_t index) const {
    const char* first =
        static_cast<const char*>(whole.components) + index * whole.width * bytes_of(whole.type);
    return {0.0, first, whole.width, whole.width, whole.type};
}

void Part::set_at(const std::string& path, const char* key, const Samples& samples) {
    std::deque<Components> all_components;
    std::vector<TetraceSample> converted;
    for (const auto& [time, value] : samples) {
        if (const Components& components = all_components.emplace_back(value, assets)) {
            converted.push_back(components.all());
            converted.back().time = time;
        }
    }
    if (!converted.empty()) {
        tetrace_set(part.get(), path.c_str(), key, converted.data(), converted.size());
    }
}

void Part::set_metadata(const SdfPath& prim, const char* key, const VtValue& value) {
    set_at(prim.GetString(), key, {{0.0, value}});
}

void Part::set_field(const SdfPath& prim, const std::string& property, const char* key,
                     const VtValue& value) {
    set_at(prim.GetString() + "." + property, key, {{0.0, value}});
}

void Part::set(const SdfPath& prim, const std::string& attribute, const Samples& samples) {
    set_at(prim.GetString() + "." + attribute, samples.size() > 1 ? "timeSamples" : "default", samples);
}

void Part::set(const SdfPath& prim, const std::string& attribute, const TetraceSample& value) {
    tetrace_set(part.get(), (prim.GetString() + "." + attribute).c_str(), "default", &value, 1);
}

} // namespace hdTetrace
