// What a render pass asks to see: the camera, the picture, the frame and the settings.
#pragma once
#include "part_writer.h"

#include <pxr/base/gf/matrix4d.h>
#include <pxr/base/gf/rect2i.h>
#include <pxr/imaging/hd/renderPassState.h>

namespace hdTetrace {

// Render settings by their names.
using Settings = std::map<std::string, VtValue>;

struct View {
    // `settings` are those that `all_settings` gives. `facts` may be null.
    View(const HdRenderPassState& pass, const HdSceneIndexBaseRefPtr& scene, const Settings& settings,
         const Container& facts);

    bool operator==(const View& other) const;

    // Describes the camera and the RenderSettings.
    void write(Part& part) const;

    // The part of the buffers that is drawn, with rows counted from the top.
    GfRect2i window;
    GfMatrix4d projection;
    // The attributes of the camera, in UsdGeom's schema.
    std::map<std::string, VtValue> camera;
    Samples camera_transform;
    // The `tetrace:` settings that are keys of a shot.
    Settings keys;
    double frame = 0.0;
    double first_frame = 0.0;
    std::vector<std::string> layers;
    // All but its collection and its render tags.
    StageState state;
};

// The settings of the host and, over those, of the scene's active RenderSettings.
Settings all_settings(const HdSceneIndexBaseRefPtr& scene, const Settings& of_host);

// A setting as a number or a flag, whichever type it was given in.
template <typename T>
T number_setting(const Settings& settings, const std::string& name, T fallback) {
    const auto found = settings.find(name);
    return found == settings.end() ? fallback : VtValue::Cast<T>(found->second).GetWithDefault(fallback);
}

std::string text_setting(const Settings& settings, const std::string& name, const std::string& fallback);

// The layer of Tetrace's picture that an AOV is made from. It is empty if there is none.
std::string layer_of(const TfToken& aov);

} // namespace hdTetrace
