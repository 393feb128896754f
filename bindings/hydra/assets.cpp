#include "assets.h"

#include <pxr/base/arch/fileSystem.h>
#include <pxr/base/tf/diagnostic.h>
#include <pxr/base/tf/fileUtils.h>
#include <pxr/base/tf/pathUtils.h>
#include <pxr/base/tf/stringUtils.h>
#include <pxr/usd/ar/asset.h>
#include <pxr/usd/ar/packageUtils.h>
#include <pxr/usd/ar/resolver.h>

#include <fstream>

namespace hdTetrace {
namespace {

constexpr char UDIM[] = "<UDIM>";
constexpr int FIRST_TILE = 1001;
constexpr int LAST_TILE = 1100;

// Whether Tetrace can open an asset by itself. It reads files, UDIM sets of those, and .usdz packages.
bool is_on_disk(const std::string& resolved) {
    if (ArIsPackageRelativePath(resolved)) {
        const std::string package = ArSplitPackageRelativePathOuter(resolved).first;
        return TfStringEndsWith(package, ".usdz") && TfIsFile(package, true);
    }
    return TfStringContains(resolved, UDIM) ? TfIsDir(TfGetPathName(resolved), true)
                                            : TfIsFile(resolved, true);
}

// Returns whether the resolver has the asset.
bool write_asset(const ArResolvedPath& asset_path, const std::string& file) {
    const std::shared_ptr<ArAsset> asset = asset_path ? ArGetResolver().OpenAsset(asset_path) : nullptr;
    const std::shared_ptr<const char> bytes = asset ? asset->GetBuffer() : nullptr;
    if (bytes && !std::ofstream(file, std::ios::binary).write(bytes.get(), asset->GetSize()).flush()) {
        TF_RUNTIME_ERROR("Tetrace cannot copy %s to %s", asset_path.GetPathString().c_str(), file.c_str());
    }
    return bool(bytes);
}

} // namespace

AssetFiles::~AssetFiles() {
    if (!folder.empty()) {
        TfRmTree(folder, TfWalkIgnoreErrorHandler);
    }
}

std::string AssetFiles::file_of(const SdfAssetPath& asset) {
    const std::string& path =
        asset.GetResolvedPath().empty() ? asset.GetAssetPath() : asset.GetResolvedPath();
    const auto [entry, is_new] = files_by_asset.emplace(path, path);
    if (is_new && !path.empty() && !is_on_disk(path)) {
        entry->second = copy_of(path);
    }
    return entry->second;
}

std::string AssetFiles::copy_of(const std::string& resolved) {
    if (folder.empty()) {
        folder = ArchMakeTmpSubdir(ArchGetTmpDir(), "hdTetrace");
    }
    ArResolver& resolver = ArGetResolver();
    const bool is_set = TfStringContains(resolved, UDIM);
    const std::string file = TfStringPrintf("%s/%zu.%s%s", folder.c_str(), files_by_asset.size(),
                                            is_set ? "<UDIM>." : "", resolver.GetExtension(resolved).c_str());
    if (!is_set) {
        return write_asset(ArResolvedPath(resolved), file) ? file : resolved;
    }

    bool has_tile = false;
    for (int tile = FIRST_TILE; tile <= LAST_TILE; ++tile) {
        const auto numbered = [&](const std::string& name) {
            return TfStringReplace(name, UDIM, std::to_string(tile));
        };
        has_tile |= write_asset(resolver.Resolve(numbered(resolved)), numbered(file));
    }
    return has_tile ? file : resolved;
}

} // namespace hdTetrace
