// The prims that a render index asks for. They hold nothing, since the render pass reads the scene index
// itself.
#pragma once
#include <pxr/imaging/hd/bprim.h>
#include <pxr/imaging/hd/instancer.h>
#include <pxr/imaging/hd/rprim.h>
#include <pxr/imaging/hd/sceneDelegate.h>
#include <pxr/imaging/hd/sprim.h>

namespace hdTetrace {
PXR_NAMESPACE_USING_DIRECTIVE

class RprimPlaceholder final : public HdRprim {
public:
    using HdRprim::HdRprim;

    HdDirtyBits GetInitialDirtyBitsMask() const override {
        return HdChangeTracker::AllSceneDirtyBits;
    }

    // A scene delegate tells of an instancer's changes only once that has been synced.
    void Sync(HdSceneDelegate* delegate, HdRenderParam*, HdDirtyBits* bits, const TfToken&) override {
        _UpdateInstancer(delegate, bits);
        HdInstancer::_SyncInstancerAndParents(delegate->GetRenderIndex(), GetInstancerId());
        *bits &= ~HdChangeTracker::AllSceneDirtyBits;
    }

    const TfTokenVector& GetBuiltinPrimvarNames() const override {
        static const TfTokenVector NONE;
        return NONE;
    }

private:
    HdDirtyBits _PropagateDirtyBits(HdDirtyBits bits) const override {
        return bits;
    }

    void _InitRepr(const TfToken&, HdDirtyBits*) override {}
};

// `Prim` is `HdSprim` or `HdBprim`.
template <typename Prim>
class Placeholder final : public Prim {
public:
    using Prim::Prim;

    HdDirtyBits GetInitialDirtyBitsMask() const override {
        return HdChangeTracker::AllDirty;
    }

    void Sync(HdSceneDelegate*, HdRenderParam*, HdDirtyBits* bits) override {
        *bits = HdChangeTracker::Clean;
    }
};

} // namespace hdTetrace
