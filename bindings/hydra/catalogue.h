// The prims of a scene index that Tetrace draws, and the parts that they are sent in.
//
// Most prims are a part by themselves, and an instancer is one with all its prototypes. Prims that must be
// read together share a part: agents with the grooms that may grow on them, and the pieces of plants in wind.
#pragma once
#include "data_sources.h"

#include <map>
#include <optional>
#include <set>

namespace hdTetrace {

class Catalogue {
public:
    // What the choice of a prim's part depends on.
    struct Entry {
        TfToken type;
        // The instancers that it is a prototype of. There are none if it stands in the world.
        VtArray<SdfPath> instancers;
        bool is_skinned = false;
        bool is_in_wind = false;

        bool operator==(const Entry& other) const {
            return type == other.type && instancers == other.instancers && is_skinned == other.is_skinned &&
                   is_in_wind == other.is_in_wind;
        }
    };

    // The prims in the world that each part has, by the part's name.
    using Parts = std::map<SdfPath, SdfPathVector>;

    // Looks at a prim that is new or has changed. Returns whether the parts must be found again.
    bool update(const SdfPath& path, const HdSceneIndexPrim& prim);

    // The same for a prim that has gone, with all that was under it.
    bool remove(const SdfPath& root);

    // Sorts the prims into parts, and into the instancers whose prototypes they are.
    void regroup();

    const Parts& parts() const {
        return all_parts;
    }

    const std::map<SdfPath, Entry>& entries() const {
        return all_entries;
    }

    // The prims that are in an instancer's prototypes.
    const SdfPathVector& members_of(const SdfPath& instancer) const;

private:
    bool has_any(const SdfPath& path, bool Entry::* quality) const;

    std::map<SdfPath, Entry> all_entries;
    std::map<SdfPath, SdfPathVector> members;
    Parts all_parts;
};

bool is_light(const TfToken& type);

// The computation that gives a prim its points, if that is UsdSkel's.
std::optional<SdfPath> skinning_computation(const Container& prim);

// Whether a prim is bound to a skeleton that Hydra still has as USD describes it.
bool has_skeleton(const Container& prim);

} // namespace hdTetrace
