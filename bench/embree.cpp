// Traces the rays of `tetrace bench --export` through Embree 4, with the same meshes and instances.
// Usage: embree FOLDER. It prints one line of JSON, to set beside FOLDER/view.json.
#include <embree4/rtcore.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <thread>
#include <vector>

namespace {

constexpr int REPEATS = 3;
constexpr size_t RAYS_PER_TASK = 1024;
constexpr uint32_t ANY_HIT = 1;

// A ray of rays.bin, laid out as in src/layout/ray.rs.
struct RayQuery {
    float origin[3];
    float t_min;
    float direction[3];
    float t_max;
    uint32_t options;
    uint32_t seed;
};

template <class T>
void read(std::istream& file, T* values, size_t count) {
    if (!file.read(reinterpret_cast<char*>(values), std::streamsize(count * sizeof(T)))) {
        throw std::runtime_error("a file is cut off");
    }
}

template <class Work>
double milliseconds(Work work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

// Watertight, as Tetrace is, and with Embree's best trees.
RTCScene new_scene(RTCDevice device) {
    const RTCScene scene = rtcNewScene(device);
    rtcSetSceneFlags(scene, RTC_SCENE_FLAG_ROBUST);
    rtcSetSceneBuildQuality(scene, RTC_BUILD_QUALITY_HIGH);
    return scene;
}

void attach(RTCScene scene, RTCGeometry geometry) {
    rtcCommitGeometry(geometry);
    rtcAttachGeometry(scene, geometry);
    rtcReleaseGeometry(geometry);
}

void add_mesh_and_instances(std::istream& file, RTCDevice device, RTCScene top) {
    uint32_t counts[2];
    read(file, counts, 2);
    const RTCGeometry mesh = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
    void* vertices =
        rtcSetNewGeometryBuffer(mesh, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, 12, counts[0]);
    read(file, static_cast<float*>(vertices), size_t(3) * counts[0]);
    void* indices = rtcSetNewGeometryBuffer(mesh, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, 12, counts[1]);
    read(file, static_cast<uint32_t*>(indices), size_t(3) * counts[1]);
    const RTCScene scene = new_scene(device);
    attach(scene, mesh);
    rtcCommitScene(scene);
    uint32_t instances;
    read(file, &instances, 1);
    for (; instances > 0; --instances) {
        float columns[12];
        read(file, columns, 12);
        const RTCGeometry instance = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_INSTANCE);
        rtcSetGeometryInstancedScene(instance, scene);
        rtcSetGeometryTransform(instance, 0, RTC_FORMAT_FLOAT3X4_COLUMN_MAJOR, columns);
        attach(top, instance);
    }
    rtcReleaseScene(scene);
}

bool hits(RTCScene scene, const RayQuery& query) {
    RTCRayHit ray_hit = {};
    ray_hit.ray = {query.origin[0],
                   query.origin[1],
                   query.origin[2],
                   query.t_min,
                   query.direction[0],
                   query.direction[1],
                   query.direction[2],
                   0.0f,
                   query.t_max,
                   ~0u,
                   0,
                   0};
    ray_hit.hit.geomID = RTC_INVALID_GEOMETRY_ID;
    if (query.options & ANY_HIT) {
        rtcOccluded1(scene, &ray_hit.ray);
    } else {
        rtcIntersect1(scene, &ray_hit);
    }
    return ray_hit.ray.tfar < query.t_max;
}

size_t count_hits(RTCScene scene, const std::vector<RayQuery>& queries) {
    std::atomic<size_t> next = 0;
    std::atomic<size_t> total = 0;
    const auto work = [&] {
        for (size_t first; (first = next.fetch_add(RAYS_PER_TASK)) < queries.size();) {
            total += size_t(std::count_if(&queries[first],
                                          queries.data() + std::min(first + RAYS_PER_TASK, queries.size()),
                                          [&](const RayQuery& query) { return hits(scene, query); }));
        }
    };
    std::vector<std::thread> threads;
    while (threads.size() < std::thread::hardware_concurrency()) {
        threads.emplace_back(work);
    }
    for (std::thread& thread : threads) {
        thread.join();
    }
    return total;
}

} // namespace

int main(int count, char** arguments) {
    if (count != 2) {
        std::fputs("usage: embree FOLDER\n", stderr);
        return 2;
    }
    const std::filesystem::path folder = arguments[1];
    std::vector<RayQuery> queries(std::filesystem::file_size(folder / "rays.bin") / sizeof(RayQuery));
    std::ifstream rays(folder / "rays.bin", std::ios::binary);
    std::ifstream geometry(folder / "geometry.bin", std::ios::binary);
    read(rays, queries.data(), queries.size());

    const RTCDevice device = rtcNewDevice(nullptr);
    std::atomic<long long> bytes = 0;
    rtcSetDeviceMemoryMonitorFunction(
        device,
        [](void* sum, ssize_t change, bool) {
            *static_cast<decltype(bytes)*>(sum) += change;
            return true;
        },
        &bytes);
    const RTCScene top = new_scene(device);
    while (geometry.peek() != EOF) {
        add_mesh_and_instances(geometry, device, top);
    }
    const double build_ms = milliseconds([&] { rtcCommitScene(top); });
    if (rtcGetDeviceError(device) != RTC_ERROR_NONE) {
        throw std::runtime_error("Embree could not build the scene");
    }

    size_t found = 0;
    double trace_ms = 1e30;
    for (int i = 0; i < REPEATS; ++i) {
        trace_ms = std::min(trace_ms, milliseconds([&] { found = count_hits(top, queries); }));
    }
    std::printf("{\"embree\": \"%s\", \"rays\": %zu, \"hits\": %zu, \"trace_ms\": %.1f, \"build_ms\": %.1f, "
                "\"bvh_bytes\": %lld}\n",
                RTC_VERSION_STRING, queries.size(), found, trace_ms, build_ms, bytes.load());
}
