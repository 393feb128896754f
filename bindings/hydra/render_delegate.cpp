// hdTetrace: the render delegate, and the plug-in that makes it.
#include "placeholders.h"
#include "render_buffer.h"
#include "render_pass.h"

#include <pxr/base/tf/stringUtils.h>
#include <pxr/imaging/hd/camera.h>
#include <pxr/imaging/hd/renderDelegate.h>
#include <pxr/imaging/hd/rendererPlugin.h>
#include <pxr/imaging/hd/rendererPluginRegistry.h>
#include <pxr/imaging/hd/resourceRegistry.h>

namespace hdTetrace {
namespace {

TfTokenVector tokens(const char* words) {
    return TfToTokenVector(TfStringTokenize(words));
}

class RenderDelegate final : public HdRenderDelegate {
public:
    explicit RenderDelegate(const HdRenderSettingsMap& settings) : HdRenderDelegate(settings) {
        _PopulateDefaultSettings(GetRenderSettingDescriptors());
        shared.settings.insert(_settingsMap.begin(), _settingsMap.end());
    }

    const TfTokenVector& GetSupportedRprimTypes() const override {
        static const TfTokenVector TYPES = tokens("mesh basisCurves points volume");
        return TYPES;
    }

    const TfTokenVector& GetSupportedSprimTypes() const override {
        static const TfTokenVector TYPES = tokens("camera material extComputation cylinderLight diskLight "
                                                  "distantLight domeLight rectLight sphereLight");
        return TYPES;
    }

    const TfTokenVector& GetSupportedBprimTypes() const override {
        static const TfTokenVector TYPES = tokens("renderBuffer renderSettings openvdbAsset");
        return TYPES;
    }

    TfToken GetMaterialBindingPurpose() const override {
        return TfToken("full");
    }

    TfTokenVector GetMaterialRenderContexts() const override {
        return {TfToken("mtlx"), TfToken()};
    }

    TfTokenVector GetShaderSourceTypes() const override {
        return tokens("mtlx glslfx");
    }

    TfTokenVector GetRenderSettingsNamespaces() const override {
        return tokens("tetrace");
    }

    HdResourceRegistrySharedPtr GetResourceRegistry() const override {
        return registry;
    }

    void CommitResources(HdChangeTracker*) override {}

    // These are the ones that a host lists. Any other key of a shot's may be set too.
    HdRenderSettingDescriptorList GetRenderSettingDescriptors() const override {
        return {
            {"Device: auto, optix, cuda or cpu", TfToken("tetrace:device"), VtValue(std::string())},
            {"Samples a pixel", TfToken("tetrace:render:spp"), VtValue(64)},
            {"Bounces", TfToken("tetrace:render:bounces"), VtValue(8)},
            {"Denoiser: off, auto, optix or oidn", TfToken("tetrace:render:denoise"),
             VtValue(std::string("off"))},
            {"Up axis: Y or Z", TfToken("tetrace:upAxis"), VtValue(std::string())},
        };
    }

    void SetRenderSetting(const TfToken& name, const VtValue& value) override {
        HdRenderDelegate::SetRenderSetting(name, value);
        shared.settings[name] = value;
    }

    HdAovDescriptor GetDefaultAovDescriptor(const TfToken& aov) const override {
        constexpr HdFormat FORMATS[] = {HdFormatInvalid, HdFormatFloat32, HdFormatFloat32Vec2,
                                        HdFormatFloat32Vec3, HdFormatFloat32Vec4};
        const size_t components = tetrace_layer_components(layer_of(aov).c_str());
        const VtValue cleared[] = {{},
                                   VtValue(aov == "depth" ? 1.0f : 0.0f),
                                   VtValue(GfVec2f(0.0f)),
                                   VtValue(GfVec3f(0.0f)),
                                   VtValue(GfVec4f(0.0f))};
        return {FORMATS[components], false, cleared[components]};
    }

    VtDictionary GetRenderStats() const override {
        const TetraceStatistics& counts = shared.statistics;
        return {
            {"percentDone", VtValue(100.0 * counts.samples / std::max<uint64_t>(counts.samples_wanted, 1))},
            {"tetrace:models", VtValue(counts.models)},
            {"tetrace:copies", VtValue(counts.copies)},
            {"tetrace:tets", VtValue(counts.tets)},
        };
    }

    HdRenderPassSharedPtr CreateRenderPass(HdRenderIndex* index,
                                           const HdRprimCollection& collection) override {
        return std::make_shared<RenderPass>(index, collection, shared);
    }

    HdInstancer* CreateInstancer(HdSceneDelegate* delegate, const SdfPath& path) override {
        return new HdInstancer(delegate, path);
    }

    HdRprim* CreateRprim(const TfToken&, const SdfPath& path) override {
        return new RprimPlaceholder(path);
    }

    HdSprim* CreateSprim(const TfToken& type, const SdfPath& path) override {
        if (type == "camera") {
            return new HdCamera(path);
        }
        return new Placeholder<HdSprim>(path);
    }

    HdBprim* CreateBprim(const TfToken& type, const SdfPath& path) override {
        if (type == "renderBuffer") {
            return new RenderBuffer(path);
        }
        return new Placeholder<HdBprim>(path);
    }

    HdSprim* CreateFallbackSprim(const TfToken& type) override {
        return CreateSprim(type, SdfPath());
    }

    HdBprim* CreateFallbackBprim(const TfToken& type) override {
        return CreateBprim(type, SdfPath());
    }

    void DestroyInstancer(HdInstancer* instancer) override {
        delete instancer;
    }

    void DestroyRprim(HdRprim* prim) override {
        delete prim;
    }

    void DestroySprim(HdSprim* prim) override {
        delete prim;
    }

    void DestroyBprim(HdBprim* prim) override {
        delete prim;
    }

private:
    HdResourceRegistrySharedPtr registry = std::make_shared<HdResourceRegistry>();
    Shared shared;
};

} // namespace
} // namespace hdTetrace

PXR_NAMESPACE_OPEN_SCOPE

class HdTetraceRendererPlugin final : public HdRendererPlugin {
public:
    HdRenderDelegate* CreateRenderDelegate() override {
        return CreateRenderDelegate({});
    }

    HdRenderDelegate* CreateRenderDelegate(const HdRenderSettingsMap& settings) override {
        return new hdTetrace::RenderDelegate(settings);
    }

    void DeleteRenderDelegate(HdRenderDelegate* delegate) override {
        delete delegate;
    }

    // It needs no graphics context.
#if PXR_VERSION >= 2511
    bool IsSupported(const HdRendererCreateArgs&, std::string*) const override {
        return true;
    }
#endif
    bool IsSupported(bool) const override {
        return true;
    }
};

TF_REGISTRY_FUNCTION(TfType) {
    HdRendererPluginRegistry::Define<HdTetraceRendererPlugin>();
}

PXR_NAMESPACE_CLOSE_SCOPE
