// A plug-in for UsdImaging, which adds to each prim the few facts that Tetrace needs and Hydra drops.
//
// UsdImaging loads it whichever renderer is used, so it is a small library of its own.
#include <pxr/base/tf/registryManager.h>
#include <pxr/base/tf/type.h>
#include <pxr/imaging/hd/retainedDataSource.h>
#include <pxr/usd/usdGeom/mesh.h>
#include <pxr/usd/usdGeom/metrics.h>
#include <pxr/usd/usdGeom/pointInstancer.h>
#include <pxr/usd/usdGeom/primvarsAPI.h>
#include <pxr/usdImaging/usdImaging/apiSchemaAdapter.h>
#include <pxr/usdImaging/usdImaging/dataSourceAttribute.h>

PXR_NAMESPACE_OPEN_SCOPE

namespace {

// The facts of one prim. Each is looked up when it is asked for.
class StageFacts final : public HdContainerDataSource {
public:
    HD_DECLARE_DATASOURCE(StageFacts);

    TfTokenVector GetNames() override {
        return {TfToken("upAxis"), TfToken("metersPerUnit"), TfToken("statesScheme"), TfToken("ids"),
                TfToken("normals")};
    }

    HdDataSourceBaseHandle Get(const TfToken& name) override {
        if (!prim) {
            return nullptr;
        }
        const UsdStagePtr stage = prim.GetStage();
        if (name == "upAxis") {
            return retained(UsdGeomGetStageUpAxis(stage));
        }
        // As in Tetrace's own reader, a stage that names no unit keeps its numbers.
        if (name == "metersPerUnit" && UsdGeomStageHasAuthoredMetersPerUnit(stage)) {
            return retained(UsdGeomGetStageMetersPerUnit(stage));
        }
        if (name == "statesScheme" && prim.IsA<UsdGeomMesh>()) {
            return retained(UsdGeomMesh(prim).GetSubdivisionSchemeAttr().HasAuthoredValue());
        }
        if (name == "ids" && prim.IsA<UsdGeomPointInstancer>()) {
            return UsdImagingDataSourceAttributeNew(UsdGeomPointInstancer(prim).GetIdsAttr(), globals);
        }
        return name == "normals" && prim.IsA<UsdGeomPointBased>() ? normals() : nullptr;
    }

private:
    StageFacts(const UsdPrim& prim, const UsdImagingDataSourceStageGlobals& globals)
        : prim(prim), globals(globals) {}

    template <typename T>
    static HdDataSourceBaseHandle retained(const T& value) {
        return HdRetainedTypedSampledDataSource<T>::New(value);
    }

    // The prim's normals at rest, as a primvar.
    HdDataSourceBaseHandle normals() const {
        const UsdTimeCode time = UsdTimeCode::EarliestTime();
        const UsdGeomPointBased points(prim);
        const UsdGeomPrimvar primvar = UsdGeomPrimvarsAPI(prim).GetPrimvar(UsdGeomTokens->normals);
        VtVec3fArray values;
        const bool is_primvar = primvar && primvar.ComputeFlattened(&values, time);
        if (!is_primvar && !points.GetNormalsAttr().Get(&values, time)) {
            return nullptr;
        }
        const TfToken interpolation =
            is_primvar ? primvar.GetInterpolation() : points.GetNormalsInterpolation();
        return HdRetainedContainerDataSource::New(TfToken("primvarValue"), retained(values),
                                                  TfToken("interpolation"), retained(interpolation));
    }

    UsdPrim prim;
    const UsdImagingDataSourceStageGlobals& globals;
};

} // namespace

class UsdTetraceStageFactsAdapter final : public UsdImagingAPISchemaAdapter {
public:
    HdContainerDataSourceHandle
    GetImagingSubprimData(const UsdPrim& prim, const TfToken& subprim, const TfToken&,
                          const UsdImagingDataSourceStageGlobals& globals) override {
        if (!subprim.IsEmpty()) {
            return nullptr;
        }
        static const TfToken TETRACE("tetrace");
        return HdRetainedContainerDataSource::New(TETRACE, StageFacts::New(prim, globals));
    }
};

TF_REGISTRY_FUNCTION(TfType) {
    using Adapter = UsdTetraceStageFactsAdapter;
    TfType::Define<Adapter, TfType::Bases<UsdImagingAPISchemaAdapter>>()
        .SetFactory<UsdImagingAPISchemaAdapterFactory<Adapter>>();
}

PXR_NAMESPACE_CLOSE_SCOPE
