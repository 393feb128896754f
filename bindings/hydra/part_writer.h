// Describes Hydra's prims to Tetrace in USD's own schemas, so that its USD reader gives them their meanings.
//
// This file and part_writer.cpp have what all prims share. Each kind of prim has a file of its own.
#pragma once
#include "catalogue.h"
#include "part.h"

#include <pxr/imaging/hd/rprimCollection.h>

namespace hdTetrace {

// All that parts are written by, beside their own prims. When it changes, every part is sent again.
struct StageState {
    Span span;
    double time_codes_per_second = 24.0;
    // It is empty if the host has not told.
    TfToken up_axis;
    double meters_per_unit = 1.0;
    TfTokenVector render_tags;
    SdfPathVector included_paths;
    SdfPathVector excluded_paths;
    // The `tetrace:wind:` settings.
    std::map<std::string, VtValue> wind;

    bool operator==(const StageState& other) const;

    // Gives a part the metadata of its stage.
    void describe(Part& part) const;
};

// The scene that parts are written from.
struct Source {
    HdSceneIndexBaseRefPtr index;
    // The same, with the results of its computations as primvars.
    HdSceneIndexBaseRefPtr computed;
    const Catalogue& catalogue;
    const StageState& state;
    // The approximations that have been warned of.
    std::set<std::string>& warnings;
};

// The world, or a prototype. A prototype holds all that its prims refer to.
struct Space {
    SdfPath root = SdfPath::AbsoluteRootPath();
    // Where each material and each skeleton has been written, by its path in Hydra.
    std::map<SdfPath, SdfPath> written;
    size_t child_count = 0;

    bool is_world() const {
        return root.IsAbsoluteRootPath();
    }
};

// The prototypes of an instancer that have the same instances, and so are written as one.
struct Prototype {
    SdfPath path;
    VtIntArray instances;
};

class PartWriter {
public:
    PartWriter(const Source& source, Part& part) : source(source), part(part) {}

    // Writes prims that stand in the world.
    void write(const SdfPathVector& paths);

    // The prims that it has read, and whether it has written any link, which depends on all prims.
    std::set<SdfPath> inputs;
    bool has_links = false;

private:
    HdSceneIndexPrim read(const SdfPath& path);
    bool is_shown(const SdfPath& path, const HdSceneIndexPrim& prim) const;
    void warn(const std::string& message);
    void write_prim(const SdfPath& path, Space& space);
    // A new path for a prim. The world keeps Hydra's. A prototype's prims are all siblings, under `parent`.
    SdfPath place(const SdfPath& path, Space& space, const SdfPath& parent);
    // A path at which something that is not drawn by itself can be written.
    SdfPath place_aside(const SdfPath& path, const Space& space);
    void write_transform(const SdfPath& target, const Samples& matrices);
    Samples transform_of(const Container& prim) const;
    // Writes each member of a container that has a value as an attribute of its name.
    void write_members(const SdfPath& target, const Container& container);

    // gprims.cpp
    void write_gprim(const SdfPath& path, const HdSceneIndexPrim& prim, const SdfPath& target, Space& space);
    void write_mesh(const SdfPath& path, const Container& prim, const SdfPath& target, Space& space);
    void write_primvars(const Container& prim, const SdfPath& target);
    void write_primvar(const SdfPath& target, const std::string& attribute, const Container& primvar);
    void write_volume(const Container& prim, const SdfPath& target);

    // materials.cpp
    void bind_material(const Container& prim, const SdfPath& target, Space& space);
    void write_network(const Container& network, const std::string& context, const SdfPath& material);

    // skinning.cpp
    void write_skinned(const SdfPath& path, const HdSceneIndexPrim& prim, Space& space);
    SdfPath write_skeleton(const SdfPath& path, const SdfPath& skel_root, Space& space);
    void write_blend_shapes(const Container& binding, const SdfPath& target);
    Container skinning_constants(const Container& computation);

    // computed_skinning.cpp
    void write_computed_skin(const SdfPath& path, const HdSceneIndexPrim& prim, Space& space);
    void write_computed_joints(const Container& inputs, const SdfPath& skeleton, const SdfPath& animation);

    // instancers.cpp
    void write_instancer(const SdfPath& path, const Container& prim, Space& space);
    std::vector<Prototype> write_prototypes(const SdfPath& path, const Container& prim, const Space& space);
    void write_point_instancer(const Container& prim, const std::vector<Prototype>& prototypes,
                               const SdfPath& target);
    void write_instances(const SdfPath& path, const Container& prim, const std::vector<Prototype>& prototypes,
                         Space& space);

    // lights.cpp
    void write_light(const HdSceneIndexPrim& prim, const SdfPath& target);
    void write_light_inputs(const Container& prim, const SdfPath& target);
    void write_link(const Container& prim, const std::string& link, const SdfPath& target);

    const Source& source;
    Part& part;
};

// The name of a prim's schema in USD, given its type in Hydra.
std::string schema_of(const TfToken& type);

// Where the skeleton of a mesh in the world is written, if Hydra has only the mesh's computation.
SdfPath computed_skeleton_path(const SdfPath& mesh);

// Where each instance of an instancer in the world is written, unless that becomes a PointInstancer.
std::optional<SdfPathVector> instance_paths(const SdfPath& path, const Container& instancer);

} // namespace hdTetrace
