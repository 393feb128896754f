// A part of a live stage, which takes USD's own values.
#pragma once
#include "assets.h"
#include "sampling.h"
#include "tetrace.h"

#include <memory>

namespace hdTetrace {

// The components of one value, in a form that Tetrace takes.
class Components {
public:
    Components(const VtValue& value, AssetFiles& assets);
    Components(const Components&) = delete;

    // Whether the value is of a type that Tetrace has.
    explicit operator bool() const {
        return whole.width > 0;
    }

    size_t element_count() const {
        return whole.width > 0 ? whole.count / whole.width : 0;
    }

    TetraceSample all() const {
        return whole;
    }

    TetraceSample element(size_t index) const;

private:
    template <typename T>
    bool take_integers(TetraceType type);
    template <typename Quaternion>
    bool take_quaternions();
    template <typename T, typename ToText>
    bool take_texts(ToText to_text);
    void take_tuples();

    VtValue value;
    std::vector<float> floats;
    std::vector<std::string> texts;
    std::vector<const char*> text_pointers;
    TetraceSample whole = {};
};

// Prims in USD's schemas. Setting anything on a prim defines that and its ancestors.
class Part {
public:
    explicit Part(AssetFiles& assets) : assets(assets) {}

    const TetracePart* get() const {
        return part.get();
    }

    void define(const SdfPath& prim, const std::string& type) {
        set_metadata(prim, "typeName", VtValue(type));
    }

    // Makes this the one API schema that a prim has.
    void set_api_schema(const SdfPath& prim, const char* schema) {
        set_metadata(prim, "apiSchemas", VtValue(VtTokenArray{TfToken(schema)}));
    }

    // Sets a field of a prim or of the stage's root.
    void set_metadata(const SdfPath& prim, const char* key, const VtValue& value);

    // Sets a field of a property. Like all of these, it does nothing with a value that is empty.
    void set_field(const SdfPath& prim, const std::string& property, const char* key, const VtValue& value);

    void set(const SdfPath& prim, const std::string& attribute, const VtValue& value) {
        set_field(prim, attribute, "default", value);
    }

    void set(const SdfPath& prim, const std::string& attribute, const Samples& samples);
    void set(const SdfPath& prim, const std::string& attribute, const TetraceSample& value);

    void set_targets(const SdfPath& prim, const std::string& relationship, const SdfPathVector& targets) {
        set_field(prim, relationship, "targetPaths",
                  VtValue(VtArray<SdfPath>(targets.begin(), targets.end())));
    }

    AssetFiles& assets;

private:
    void set_at(const std::string& path, const char* key, const Samples& samples);

    std::unique_ptr<TetracePart, decltype(&tetrace_free_part)> part{tetrace_new_part(), tetrace_free_part};
};

} // namespace hdTetrace
