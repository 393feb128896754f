#include "live_stage.h"

#include <pxr/imaging/hd/sceneIndexPrimView.h>
#include <pxr/imaging/hdsi/extComputationPrimvarPruningSceneIndex.h>
#include <pxr/usd/ar/resolverContextBinder.h>
#if __has_include(<pxr/imaging/hdsi/velocityMotionResolvingSceneIndex.h>)
#include <pxr/imaging/hdsi/velocityMotionResolvingSceneIndex.h>
#define HAS_VELOCITY_MOTION
#endif

namespace hdTetrace {
namespace {

// The same scene, with velocities turned into the samples of what they move.
HdSceneIndexBaseRefPtr with_velocities(const HdSceneIndexBaseRefPtr& scene) {
#ifdef HAS_VELOCITY_MOTION
    return HdsiVelocityMotionResolvingSceneIndex::New(scene);
#else
    return scene;
#endif
}

// Whether a change can show in a picture. Selecting a prim, for one, does not.
bool is_visible_change(const HdDataSourceLocator& locator) {
    static const std::set<std::string> UNSEEN = {"__dependencies", "extent", "primOrigin", "selections"};
    return locator.IsEmpty() || !UNSEEN.count(locator.GetFirstElement().GetString());
}

} // namespace

LiveStage::LiveStage(const HdSceneIndexBaseRefPtr& terminal, const std::string& device)
    : index(with_velocities(terminal)), computed(HdSiExtComputationPrimvarPruningSceneIndex::New(index)),
      stage(tetrace_new_stage(device.c_str()), tetrace_free_stage) {
    index->AddObserver(HdSceneIndexObserverPtr(this));
    for (const SdfPath& path : HdSceneIndexPrimView(index)) {
        touched.insert(path);
    }
}

void LiveStage::PrimsAdded(const HdSceneIndexBase&, const AddedPrimEntries& entries) {
    for (const AddedPrimEntry& entry : entries) {
        touched.insert(entry.primPath);
    }
}

void LiveStage::PrimsRemoved(const HdSceneIndexBase&, const RemovedPrimEntries& entries) {
    for (const RemovedPrimEntry& entry : entries) {
        removed.push_back(entry.primPath);
    }
}

void LiveStage::PrimsDirtied(const HdSceneIndexBase&, const DirtiedPrimEntries& entries) {
    static const HdDataSourceLocatorSet OF_LINKS = {HdDataSourceLocator(TfToken("categories")),
                                                    HdDataSourceLocator(TfToken("instanceCategories")),
                                                    HdDataSourceLocator(TfToken("instancerTopology"))};
    for (const auto& [path, locators] : entries) {
        if (std::any_of(locators.begin(), locators.end(), is_visible_change)) {
            touched.insert(path);
        }
        may_have_other_links |= locators.Intersects(OF_LINKS);
    }
}

void LiveStage::PrimsRenamed(const HdSceneIndexBase& sender, const RenamedPrimEntries& entries) {
    ConvertPrimsRenamedToRemovedAndAdded(sender, entries, this);
}

bool LiveStage::report(bool has_succeeded) {
    const std::string error = has_succeeded ? "" : tetrace_error(stage.get());
    while (const char* warning = tetrace_next_warning(stage.get())) {
        TF_WARN("Tetrace: %s", warning);
    }
    if (!has_succeeded) {
        TF_RUNTIME_ERROR("Tetrace: %s", error.c_str());
    }
    return has_succeeded;
}

void LiveStage::touch_readers_of(const SdfPath& path) {
    if (const auto found = readers.find(path); found != readers.end()) {
        stale.insert(found->second.begin(), found->second.end());
    }
}

// Finds the parts that the notices so far have made stale.
void LiveStage::take_notices() {
    bool needs_regrouping = false;
    for (const SdfPath& root : std::exchange(removed, {})) {
        needs_regrouping |= catalogue.remove(root);
        touch_readers_of(root.GetParentPath());
        for (auto input = readers.lower_bound(root); input != readers.end() && input->first.HasPrefix(root);
             ++input) {
            stale.insert(input->second.begin(), input->second.end());
        }
    }
    for (const SdfPath& path : std::exchange(touched, {})) {
        const HdSceneIndexPrim prim = index->GetPrim(path);
        needs_regrouping |= catalogue.update(path, prim);
        touch_readers_of(path);

        // A new subset, or a new prim in a prototype, has not been read for any part yet.
        if (prim.primType == "geomSubset") {
            touch_readers_of(path.GetParentPath());
        }
        if (const auto entry = catalogue.entries().find(path); entry != catalogue.entries().end()) {
            for (const SdfPath& instancer : entry->second.instancers) {
                touch_readers_of(instancer);
            }
        }
    }

    if (std::exchange(may_have_other_links, false) || needs_regrouping) {
        stale.insert(linked.begin(), linked.end());
    }
    if (!needs_regrouping) {
        return;
    }
    catalogue.regroup();
    for (const auto& [name, prims] : catalogue.parts()) {
        if (const auto found = sent.find(name); found == sent.end() || found->second.prims != prims) {
            stale.insert(name);
        }
    }
    for (const auto& [name, _] : sent) {
        if (!catalogue.parts().count(name)) {
            stale.insert(name);
        }
    }
}

Container LiveStage::stage_facts() {
    take_notices();
    // A host may add a few prims of its own, such as a headlight, and Hydra its instancers.
    constexpr size_t MOST_TRIED = 64;
    size_t tried = 0;
    for (auto entry = catalogue.entries().begin();
         entry != catalogue.entries().end() && ++tried <= MOST_TRIED; ++entry) {
        if (const Container facts = container_at(index->GetPrim(entry->first).dataSource, {"tetrace"})) {
            return facts;
        }
    }
    return nullptr;
}

bool LiveStage::has_changes(const StageState& state) {
    take_notices();
    return !stale.empty() || !(state == sent_state);
}

void LiveStage::forget(const SdfPath& name) {
    for (const SdfPath& input : sent[name].inputs) {
        readers[input].erase(name);
        if (readers[input].empty()) {
            readers.erase(input);
        }
    }
    sent.erase(name);
    linked.erase(name);
}

bool LiveStage::send(const SdfPath& name) {
    forget(name);
    const auto found = catalogue.parts().find(name);
    if (found == catalogue.parts().end()) {
        return report(tetrace_put(stage.get(), name.GetText(), nullptr));
    }

    Part part(assets);
    const Source source = {index, computed, catalogue, sent_state, warnings};
    PartWriter writer(source, part);
    writer.write(found->second);
    for (const SdfPath& input : writer.inputs) {
        readers[input].insert(name);
    }
    if (writer.has_links) {
        linked.insert(name);
    }
    sent[name] = {found->second, std::move(writer.inputs)};
    return report(tetrace_put(stage.get(), name.GetText(), part.get()));
}

bool LiveStage::send_changes(const StageState& state) {
    take_notices();
    if (!(state == sent_state)) {
        sent_state = state;
        for (const auto& [name, _] : sent) {
            stale.insert(name);
        }
    }

    const Container root = index->GetPrim(SdfPath::AbsoluteRootPath()).dataSource;
    const ArResolverContextBinder binder(
        get<ArResolverContext>(root, {"system", "assetResolution", "resolverContext"}));
    bool has_succeeded = true;
    for (const SdfPath& name : std::exchange(stale, {})) {
        has_succeeded &= send(name);
    }
    return has_succeeded;
}

bool LiveStage::set_view(const Part& view, double frame, double first_frame,
                         const std::vector<std::string>& layers) {
    std::vector<const char*> names;
    for (const std::string& layer : layers) {
        names.push_back(layer.c_str());
    }
    return report(tetrace_set_view(stage.get(), view.get(), frame, first_frame, names.data(), names.size()));
}

bool LiveStage::refine(double seconds, bool& is_finished) {
    return report(tetrace_refine(stage.get(), seconds, &is_finished));
}

bool LiveStage::read(const std::string& layer, std::vector<float>& values) {
    return report(tetrace_read(stage.get(), layer.c_str(), values.data(), values.size()));
}

} // namespace hdTetrace
