// A studio's resolver. It finds `vault:NAME` in the folder `vault`, and never tells that this is a file.
#include <pxr/usd/ar/defineResolver.h>
#include <pxr/usd/ar/filesystemAsset.h>
#include <pxr/usd/ar/resolver.h>

PXR_NAMESPACE_USING_DIRECTIVE

class VaultResolver final : public ArResolver {
    std::string _CreateIdentifier(const std::string& path, const ArResolvedPath&) const override {
        return path;
    }

    std::string _CreateIdentifierForNewAsset(const std::string& path, const ArResolvedPath&) const override {
        return path;
    }

    ArResolvedPath _Resolve(const std::string& path) const override {
        return _OpenAsset(ArResolvedPath(path)) ? ArResolvedPath(path) : ArResolvedPath();
    }

    ArResolvedPath _ResolveForNewAsset(const std::string&) const override {
        return {};
    }

    std::shared_ptr<ArAsset> _OpenAsset(const ArResolvedPath& path) const override {
        const std::string& text = path.GetPathString();
        return ArFilesystemAsset::Open(ArResolvedPath("vault/" + text.substr(text.find(':') + 1)));
    }

    std::shared_ptr<ArWritableAsset> _OpenAssetForWrite(const ArResolvedPath&, WriteMode) const override {
        return nullptr;
    }
};

AR_DEFINE_RESOLVER(VaultResolver, ArResolver);
