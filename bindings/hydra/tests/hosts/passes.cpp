// Renders frame 1 of shot.usda, and writes the floats of each AOV in its arguments to a file of that name.
#include <pxr/imaging/hd/renderBuffer.h>
#include <pxr/usd/usd/prim.h>
#include <pxr/usd/usd/stage.h>
#include <pxr/usdImaging/usdImagingGL/engine.h>

#include <fstream>

PXR_NAMESPACE_USING_DIRECTIVE

int main(int count, char** arguments) {
    const GfVec2i size(64, 48);
    const TfTokenVector aovs(arguments + 1, arguments + count);
    const UsdStageRefPtr stage = UsdStage::Open("shot.usda");

    UsdImagingGLEngine engine(HdDriver(), TfToken("HdTetraceRendererPlugin"), false);
    engine.SetEnablePresentation(false);
    engine.SetActiveRenderSettingsPrimPath(SdfPath("/Render/settings"));
    engine.SetCameraPath(SdfPath("/camera"));
    engine.SetFraming(CameraUtilFraming(GfRect2i(GfVec2i(0), size[0], size[1])));
    engine.SetRenderBufferSize(size);
    engine.SetRendererAovs(aovs);

    UsdImagingGLRenderParams parameters;
    parameters.frame = 1.0;
    do {
        engine.Render(stage->GetPseudoRoot(), parameters);
    } while (!engine.IsConverged());

    for (const TfToken& aov : aovs) {
        HdRenderBuffer* buffer = engine.GetAovRenderBuffer(aov);
        const size_t bytes = size[0] * size[1] * HdDataSizeOfFormat(buffer->GetFormat());
        std::ofstream(aov.GetString(), std::ios::binary).write(static_cast<char*>(buffer->Map()), bytes);
        buffer->Unmap();
    }
}
