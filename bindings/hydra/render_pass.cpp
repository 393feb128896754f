#include "render_pass.h"

#include "render_buffer.h"

#include <pxr/base/tf/debug.h>
#include <pxr/base/tf/getenv.h>
#include <pxr/base/tf/registryManager.h>
#include <pxr/imaging/hd/renderIndex.h>

PXR_NAMESPACE_OPEN_SCOPE
TF_DEBUG_CODES(HDTETRACE);

TF_REGISTRY_FUNCTION(TfDebug) {
    TF_DEBUG_ENVIRONMENT_SYMBOL(HDTETRACE,
                                "What Tetrace holds for each finished picture, and what it has read");
}

PXR_NAMESPACE_CLOSE_SCOPE

namespace hdTetrace {
namespace {

// An interactive host gets its turn back after about this many seconds of sampling.
constexpr double INTERACTIVE_SECONDS = 0.1;
// Tetrace gives a depth of more than this where a ray hits nothing.
constexpr float LEAST_BACKGROUND_DEPTH = 1e9f;

// Turns a pixel of one of Tetrace's layers, which are in metres with Y up, into one of an AOV.
GfVec4f to_aov(const HdRenderPassAovBinding& binding, const std::string& layer, GfVec4f pixel,
               const View& view) {
    const float meters_per_unit = view.state.meters_per_unit;
    if (layer == "color") {
        // The host's background shows where the picture is clear.
        const GfVec4f background = binding.clearValue.GetWithDefault(GfVec4f(0.0f));
        const float alpha = background[3];
        return pixel + (1.0f - pixel[3]) * GfVec4f(background[0] * alpha, background[1] * alpha,
                                                   background[2] * alpha, alpha);
    }
    if (layer == "Z") {
        const bool is_hit = pixel[0] < LEAST_BACKGROUND_DEPTH;
        const double depth = is_hit ? pixel[0] / meters_per_unit : pixel[0];
        if (binding.aovName != "depth") {
            return GfVec4f(depth);
        }
        return GfVec4f(is_hit ? (view.projection.Transform(GfVec3d(0.0, 0.0, -depth))[2] + 1.0) / 2.0 : 1.0);
    }
    if ((layer == "N" || layer == "P") && view.state.up_axis == "Z") {
        pixel = GfVec4f(pixel[0], -pixel[2], pixel[1], pixel[3]);
    }
    return layer == "P" ? GfCompDiv(pixel, GfVec4f(meters_per_unit, meters_per_unit, meters_per_unit, 1.0f))
                        : pixel;
}

} // namespace

void RenderPass::send_changes(const HdRenderPassState& pass, const TfTokenVector& render_tags) {
    const HdSceneIndexBaseRefPtr terminal = GetRenderIndex()->GetTerminalSceneIndex();
    const Settings settings = all_settings(terminal, shared.settings);
    const std::string wanted_device =
        text_setting(settings, "tetrace:device", TfGetenv("TETRACE_DEVICE", "auto"));
    if (!stage || wanted_device != device) {
        stage.reset();
        view.reset();
        device = wanted_device;
        stage = std::make_unique<LiveStage>(terminal, device);
    }

    View wanted(pass, stage->scene(), settings, stage->stage_facts());
    wanted.state.render_tags = render_tags;
    wanted.state.included_paths = GetRprimCollection().GetRootPaths();
    wanted.state.excluded_paths = GetRprimCollection().GetExcludePaths();
    if (!view || !(wanted == *view)) {
        view = wanted;
        Part part(stage->assets);
        view->write(part);
        has_view = stage->set_view(part, view->frame, view->first_frame, view->layers);
        has_picture = false;
        is_finished = !has_view;
    }
    // A part that cannot be read is left out, and the host has its error.
    if (has_view && stage->has_changes(view->state)) {
        stage->send_changes(view->state);
        is_finished = false;
    }
}

void RenderPass::fill(const HdRenderPassAovBinding& binding) {
    HdBprim* prim = binding.renderBuffer;
    if (!prim) {
        prim = GetRenderIndex()->GetBprim(TfToken("renderBuffer"), binding.renderBufferId);
    }
    auto* buffer = dynamic_cast<RenderBuffer*>(prim);
    if (!buffer) {
        return;
    }
    buffer->is_converged = is_finished;
    const std::string layer = layer_of(binding.aovName);
    if (layer.empty() || !has_picture) {
        return;
    }

    const GfRect2i& window = view->window;
    const size_t width = tetrace_layer_components(layer.c_str());
    std::vector<float> values(window.GetArea() * width);
    if (!stage->read(layer, values)) {
        return;
    }
    const float* next = values.data();
    for (int row = window.GetMinY(); row <= window.GetMaxY(); ++row) {
        for (int column = window.GetMinX(); column <= window.GetMaxX(); ++column) {
            GfVec4f pixel(0.0f, 0.0f, 0.0f, 1.0f);
            std::copy_n(next, width, pixel.data());
            next += width;
            buffer->write(column, row, to_aov(binding, layer, pixel, *view));
        }
    }
}

void RenderPass::_Execute(const HdRenderPassStateSharedPtr& pass, const TfTokenVector& render_tags) {
    if (pass->GetAovBindings().empty()) {
        is_finished = true;
        return;
    }
    send_changes(*pass, render_tags);

    if (!is_finished) {
        const bool is_interactive = number_setting(shared.settings, "enableInteractive", true);
        const double seconds = is_interactive ? INTERACTIVE_SECONDS : std::numeric_limits<double>::infinity();
        has_picture = stage->refine(seconds, is_finished);
        // After a failure there is nothing to wait for, until something changes.
        is_finished |= !has_picture;

        const TetraceStatistics& counts = shared.statistics = stage->statistics();
        if (is_finished) {
            TF_DEBUG(HDTETRACE).Msg(
                "hdTetrace: models=%zu copies=%zu tets=%zu parts_read=%zu models_made=%zu\n",
                size_t(counts.models), size_t(counts.copies), size_t(counts.tets), size_t(counts.parts_read),
                size_t(counts.models_made));
        }
    }
    for (const HdRenderPassAovBinding& binding : pass->GetAovBindings()) {
        fill(binding);
    }
}

} // namespace hdTetrace
