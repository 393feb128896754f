#include "view.h"

#include <pxr/base/tf/stringUtils.h>
#include <pxr/imaging/hd/camera.h>
#include <pxr/imaging/hd/renderBuffer.h>

namespace hdTetrace {
namespace {

// USD measures a lens and its film in tenths of the stage's unit.
constexpr double LENS_UNITS_PER_UNIT = 10.0;

// The `tetrace:` settings that are for the delegate, and not keys of a shot.
bool is_for_delegate(const std::string& name) {
    return name == "tetrace:device" || name == "tetrace:upAxis" || name == "tetrace:metersPerUnit";
}

// The attributes that give a camera this projection. It already holds the host's framing of the picture.
std::map<std::string, VtValue> lens_of(const GfMatrix4d& projection, double focal_length) {
    const bool is_orthographic = projection[3][3] != 0.0;
    const double film_scale = is_orthographic ? LENS_UNITS_PER_UNIT : focal_length;
    const auto offset = [&](int axis) {
        return is_orthographic ? -projection[3][axis] : projection[2][axis];
    };
    const auto depth_at = [&](double z) {
        return is_orthographic ? (projection[3][2] - z) / projection[2][2]
                               : projection[3][2] / (projection[2][2] + z);
    };
    // A projection may have no far plane.
    const double far = std::isfinite(depth_at(1.0)) ? depth_at(1.0) : 1e15;
    return {
        {"projection", VtValue(TfToken(is_orthographic ? "orthographic" : "perspective"))},
        {"focalLength", VtValue(focal_length)},
        {"horizontalAperture", VtValue(2.0 * film_scale / projection[0][0])},
        {"verticalAperture", VtValue(2.0 * film_scale / projection[1][1])},
        {"horizontalApertureOffset", VtValue(offset(0) * film_scale / projection[0][0])},
        {"verticalApertureOffset", VtValue(offset(1) * film_scale / projection[1][1])},
        {"clippingRange", VtValue(GfVec2d(depth_at(-1.0), far))},
    };
}

double exposure_of(const HdCamera& camera) {
#if PXR_VERSION >= 2502
    return std::log2(camera.GetLinearExposureScale());
#else
    return camera.GetExposure();
#endif
}

GfRect2i window_of(const HdRenderPassState& pass) {
    if (pass.GetFraming().IsValid()) {
        return pass.GetFraming().dataWindow;
    }
    const GfVec4f viewport = pass.GetViewport();
    return {GfVec2i(0), int(viewport[2]), int(viewport[3])};
}

Container scene_globals(const HdSceneIndexBaseRefPtr& scene) {
    return container_at(scene->GetPrim(SdfPath::AbsoluteRootPath()).dataSource, {"sceneGlobals"});
}

// A time code, unless the host has given none.
double time_code(const Container& globals, const char* name, double fallback) {
    const double code = get(globals, {name}, fallback);
    return std::isfinite(code) ? code : fallback;
}

} // namespace

Settings all_settings(const HdSceneIndexBaseRefPtr& scene, const Settings& of_host) {
    Settings settings = of_host;
    const SdfPath path = get<SdfPath>(scene_globals(scene), {"activeRenderSettingsPrim"});
    const Container prim = path.IsEmpty() ? nullptr : scene->GetPrim(path).dataSource;
    const Container namespaced = container_at(prim, {"renderSettings", "namespacedSettings"});
    for (const TfToken& name : names_in(namespaced)) {
        settings[name] = value_at(namespaced, {name.GetString()});
    }
    for (const char* name : {"disableMotionBlur", "instantaneousShutter", "disableDepthOfField"}) {
        if (get<bool>(prim, {"__usdRenderSettings", name})) {
            settings[name] = true;
        }
    }
    return settings;
}

std::string text_setting(const Settings& settings, const std::string& name, const std::string& fallback) {
    const auto found = settings.find(name);
    const std::string text = found == settings.end() ? "" : TfStringify(found->second);
    return text.empty() ? fallback : text;
}

std::string layer_of(const TfToken& aov) {
    static const std::map<std::string, std::string> HYDRA_NAMES = {
        {"depth", "Z"}, {"cameraDepth", "Z"}, {"normal", "N"}, {"position", "P"}};
    const auto found = HYDRA_NAMES.find(aov);
    const std::string layer = found == HYDRA_NAMES.end() ? aov.GetString() : found->second;
    return tetrace_layer_components(layer.c_str()) > 0 ? layer : "";
}

View::View(const HdRenderPassState& pass, const HdSceneIndexBaseRefPtr& scene, const Settings& settings,
           const Container& facts)
    : window(window_of(pass)), projection(pass.GetProjectionMatrix()) {
    for (const auto& [name, value] : settings) {
        if (TfStringStartsWith(name, "tetrace:") && !is_for_delegate(name)) {
            keys.emplace(name, value);
        }
        if (TfStringStartsWith(name, "tetrace:wind:")) {
            state.wind.emplace(name, value);
        }
    }
    if (!number_setting(settings, "domeLightCameraVisibility", true)) {
        keys.emplace("tetrace:render:transparent", true);
    }

    const Container globals = scene_globals(scene);
    frame = time_code(globals, "currentFrame", 1.0);
    first_frame = time_code(globals, "startTimeCode", 1.0);
    state.time_codes_per_second = time_code(globals, "timeCodesPerSecond", state.time_codes_per_second);
    state.up_axis = TfToken(text_setting(settings, "tetrace:upAxis", get<TfToken>(facts, {"upAxis"})));
    state.meters_per_unit =
        number_setting(settings, "tetrace:metersPerUnit", get(facts, {"metersPerUnit"}, 1.0));

    for (const HdRenderPassAovBinding& binding : pass.GetAovBindings()) {
        const std::string layer = layer_of(binding.aovName);
        state.span.has_motion_pass |= layer == "forward" || layer == "backward";
        if (!layer.empty()) {
            layers.push_back(layer);
        }
    }

    // Any focal length gives the projection, and only depth of field needs the true one.
    const HdCamera* hydra_camera = pass.GetCamera();
    const double focal_length = hydra_camera ? hydra_camera->GetFocalLength() * LENS_UNITS_PER_UNIT : 0.0;
    camera = lens_of(projection, focal_length > 0.0 ? focal_length : 50.0);
    camera_transform = {{0.0, VtValue(pass.GetWorldToViewMatrix().GetInverse())}};
    if (!hydra_camera) {
        return;
    }

    if (!number_setting(settings, "disableMotionBlur", false) &&
        !number_setting(settings, "instantaneousShutter", false)) {
        state.span.shutter_open = hydra_camera->GetShutterOpen();
        state.span.shutter_close = std::max(hydra_camera->GetShutterClose(), state.span.shutter_open);
    }
    if (const double frames = number_setting(settings, "tetrace:render:shutter", -1.0); frames >= 0.0) {
        state.span.shutter_open = -frames / 2.0;
        state.span.shutter_close = frames / 2.0;
    }
    camera["shutter:open"] = state.span.shutter_open;
    camera["shutter:close"] = state.span.shutter_close;
    camera["fStop"] =
        number_setting(settings, "disableDepthOfField", false) ? 0.0f : hydra_camera->GetFStop();
    camera["focusDistance"] = hydra_camera->GetFocusDistance();
    camera["exposure"] = exposure_of(*hydra_camera);
    const std::vector<GfVec4d>& planes = hydra_camera->GetClipPlanes();
    camera["clippingPlanes"] = VtVec4dArray(planes.begin(), planes.end());

    const Sampled matrix = sampled_at(scene->GetPrim(hydra_camera->GetId()).dataSource, {"xform", "matrix"});
    if (const Samples moving = sample(matrix, state.span, Course::CURVED); moving.size() > 1) {
        camera_transform = moving;
    }
}

bool View::operator==(const View& other) const {
    const auto members = [](const View& view) {
        return std::tie(view.window, view.camera, view.camera_transform, view.keys, view.frame,
                        view.first_frame, view.layers, view.state);
    };
    return members(*this) == members(other);
}

void View::write(Part& part) const {
    static const SdfPath CAMERA("/camera");
    static const SdfPath SETTINGS("/Render/settings");
    state.describe(part);

    part.define(CAMERA, "Camera");
    for (const auto& [name, value] : camera) {
        part.set(CAMERA, name, value);
    }
    part.set(CAMERA, "xformOp:transform", camera_transform);
    part.set(CAMERA, "xformOpOrder", VtValue(TfToken("xformOp:transform")));

    part.define(SETTINGS, "RenderSettings");
    part.set(SETTINGS, "resolution", VtValue(window.GetSize()));
    part.set(SETTINGS, "aspectRatioConformPolicy", VtValue(TfToken("adjustPixelAspectRatio")));
    for (const auto& [name, value] : keys) {
        part.set(SETTINGS, name, value);
    }
}

} // namespace hdTetrace
