// Reads values out of Hydra's nested data sources, by the names that its schemas give them.
#pragma once
#include <pxr/base/vt/array.h>
#include <pxr/imaging/hd/dataSource.h>
#include <pxr/imaging/hd/sceneIndex.h>

#include <initializer_list>

namespace hdTetrace {
PXR_NAMESPACE_USING_DIRECTIVE

using Container = HdContainerDataSourceHandle;
using Sampled = HdSampledDataSourceHandle;

// The names that lead from a container down to one of its members.
using Names = std::initializer_list<std::string_view>;

inline HdDataSourceBaseHandle member_at(HdDataSourceBaseHandle source, Names names) {
    for (const std::string_view name : names) {
        const Container container = HdContainerDataSource::Cast(source);
        source = container ? container->Get(TfToken(std::string(name))) : nullptr;
    }
    return source;
}

inline Container container_at(const Container& container, Names names) {
    return HdContainerDataSource::Cast(member_at(container, names));
}

inline Sampled sampled_at(const Container& container, Names names) {
    return HdSampledDataSource::Cast(member_at(container, names));
}

// A member's value at the current frame. It is empty if there is no such member.
inline VtValue value_at(const Container& container, Names names) {
    const Sampled source = sampled_at(container, names);
    return source ? source->GetValue(0.0f) : VtValue();
}

template <typename T>
T get(const Container& container, Names names, const T& fallback = T()) {
    return value_at(container, names).GetWithDefault<T>(fallback);
}

inline TfTokenVector names_in(const Container& container) {
    return container ? container->GetNames() : TfTokenVector();
}

// The elements of a member that is a vector of data sources.
inline std::vector<HdDataSourceBaseHandle> elements_at(const Container& container, Names names) {
    std::vector<HdDataSourceBaseHandle> elements;
    if (const auto vector = HdVectorDataSource::Cast(member_at(container, names))) {
        for (size_t index = 0; index < vector->GetNumElements(); ++index) {
            elements.push_back(vector->GetElement(index));
        }
    }
    return elements;
}

} // namespace hdTetrace
