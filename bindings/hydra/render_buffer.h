// A buffer for one AOV, in the host's memory.
#pragma once
#include <pxr/base/gf/half.h>
#include <pxr/imaging/hd/renderBuffer.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>

namespace hdTetrace {
PXR_NAMESPACE_USING_DIRECTIVE

class RenderBuffer final : public HdRenderBuffer {
public:
    using HdRenderBuffer::HdRenderBuffer;

    bool Allocate(const GfVec3i& dimensions, HdFormat new_format, bool) override {
        size = dimensions;
        format = new_format;
        bytes.assign(size_t(GetWidth()) * GetHeight() * HdDataSizeOfFormat(format), 0);
        is_converged = false;
        return true;
    }

    unsigned int GetWidth() const override {
        return size[0];
    }

    unsigned int GetHeight() const override {
        return size[1];
    }

    unsigned int GetDepth() const override {
        return 1;
    }

    HdFormat GetFormat() const override {
        return format;
    }

    bool IsMultiSampled() const override {
        return false;
    }

    bool IsMapped() const override {
        return mappings > 0;
    }

    bool IsConverged() const override {
        return is_converged;
    }

    void Resolve() override {}

    void Unmap() override {
        --mappings;
    }

    void* Map() override {
        ++mappings;
        return bytes.data();
    }

    // Sets a pixel, whose row is counted from the top. It drops the components that its format lacks.
    void write(int column, int row, const GfVec4f& value) {
        if (column < 0 || column >= size[0] || row < 0 || row >= size[1]) {
            return;
        }
        const HdFormat component_format = HdGetComponentFormat(format);
        const size_t pixel = size_t(size[1] - 1 - row) * size[0] + column;
        uint8_t* target = &bytes[pixel * HdDataSizeOfFormat(format)];
        const auto put = [&](auto component) {
            std::memcpy(target, &component, sizeof(component));
            target += sizeof(component);
        };
        for (size_t index = 0; index < HdGetComponentCount(format); ++index) {
            if (component_format == HdFormatFloat32) {
                put(value[index]);
            } else if (component_format == HdFormatFloat16) {
                put(GfHalf(value[index]).bits());
            } else if (component_format == HdFormatInt32) {
                put(int32_t(value[index]));
            } else if (component_format == HdFormatUNorm8) {
                put(uint8_t(std::lround(std::clamp(value[index], 0.0f, 1.0f) * 255.0f)));
            }
        }
    }

    bool is_converged = false;

private:
    void _Deallocate() override {
        bytes = {};
    }

    GfVec3i size = GfVec3i(0);
    HdFormat format = HdFormatInvalid;
    std::vector<uint8_t> bytes;
    std::atomic<int> mappings = 0;
};

} // namespace hdTetrace
