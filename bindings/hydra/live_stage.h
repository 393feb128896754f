// Keeps a live stage in Tetrace equal to a scene index, by sending it the parts whose prims have changed.
#pragma once
#include "part_writer.h"

#include <pxr/imaging/hd/sceneIndexObserver.h>

namespace hdTetrace {

class LiveStage final : public HdSceneIndexObserver {
public:
    LiveStage(const HdSceneIndexBaseRefPtr& terminal, const std::string& device);

    const HdSceneIndexBaseRefPtr& scene() const {
        return index;
    }

    // What the plug-in for UsdImaging has told of the stage. It is null if that has had no say.
    Container stage_facts();

    // Each of these gives Tetrace's warnings and its error to the host, and returns whether it succeeded.
    bool set_view(const Part& view, double frame, double first_frame, const std::vector<std::string>& layers);
    bool send_changes(const StageState& state);
    bool refine(double seconds, bool& is_finished);
    bool read(const std::string& layer, std::vector<float>& values);

    // Whether any part is waiting to be sent.
    bool has_changes(const StageState& state);

    TetraceStatistics statistics() const {
        return tetrace_statistics(stage.get());
    }

    AssetFiles assets;

    void PrimsAdded(const HdSceneIndexBase&, const AddedPrimEntries& entries) override;
    void PrimsRemoved(const HdSceneIndexBase&, const RemovedPrimEntries& entries) override;
    void PrimsDirtied(const HdSceneIndexBase&, const DirtiedPrimEntries& entries) override;
    void PrimsRenamed(const HdSceneIndexBase& sender, const RenamedPrimEntries& entries) override;

private:
    // What a part was last written from.
    struct Sent {
        SdfPathVector prims;
        std::set<SdfPath> inputs;
    };

    bool report(bool has_succeeded);
    void take_notices();
    void touch_readers_of(const SdfPath& path);
    void forget(const SdfPath& name);
    bool send(const SdfPath& name);

    HdSceneIndexBaseRefPtr index;
    HdSceneIndexBaseRefPtr computed;
    std::unique_ptr<TetraceStage, decltype(&tetrace_free_stage)> stage;
    Catalogue catalogue;
    StageState sent_state;
    std::set<std::string> warnings;

    // The prims that have changed, and the roots of those that have gone, since the last look.
    std::set<SdfPath> touched;
    SdfPathVector removed;
    bool may_have_other_links = false;

    std::map<SdfPath, Sent> sent;
    // The parts that each prim was read for, those that have links, and those that must be sent again.
    std::map<SdfPath, std::set<SdfPath>> readers;
    std::set<SdfPath> linked;
    std::set<SdfPath> stale;
};

} // namespace hdTetrace
