// The render pass. Each time that it is executed, it sends what has changed, adds samples and fills the AOVs.
#pragma once
#include "live_stage.h"
#include "view.h"

#include <pxr/imaging/hd/renderPass.h>

namespace hdTetrace {

// What a render delegate shares with its passes.
struct Shared {
    Settings settings;
    // Those of the pass that was last executed.
    TetraceStatistics statistics = {};
};

class RenderPass final : public HdRenderPass {
public:
    RenderPass(HdRenderIndex* index, const HdRprimCollection& collection, Shared& shared)
        : HdRenderPass(index, collection), shared(shared) {}

    bool IsConverged() const override {
        return is_finished;
    }

private:
    void _Execute(const HdRenderPassStateSharedPtr& pass, const TfTokenVector& render_tags) override;
    void send_changes(const HdRenderPassState& pass, const TfTokenVector& render_tags);
    void fill(const HdRenderPassAovBinding& binding);

    Shared& shared;
    std::unique_ptr<LiveStage> stage;
    std::string device;
    // The view that was last sent, and whether Tetrace took it.
    std::optional<View> view;
    bool has_view = false;
    bool has_picture = false;
    bool is_finished = false;
};

} // namespace hdTetrace
