// Makes files of the assets that only the studio's resolver can open.
#pragma once
#include <pxr/usd/sdf/assetPath.h>

#include <map>
#include <string>

namespace hdTetrace {
PXR_NAMESPACE_USING_DIRECTIVE

// Copies of assets, in a temporary folder that lasts as long as this does.
class AssetFiles {
public:
    AssetFiles() = default;
    AssetFiles(const AssetFiles&) = delete;
    ~AssetFiles();

    // The path at which Tetrace can read an asset. One that is missing keeps its own, for Tetrace to name.
    std::string file_of(const SdfAssetPath& asset);

private:
    std::string copy_of(const std::string& resolved);

    std::string folder;
    std::map<std::string, std::string> files_by_asset;
};

} // namespace hdTetrace
