// Writes the ramp of `make.py` with the compressions that OpenVDB's Python module cannot choose.
// c++ -std=c++17 make_codecs.cpp -lopenvdb -ltbb
#include <openvdb/openvdb.h>

int main() {
    openvdb::initialize();
    // The cube starts within a leaf, so that its leaves have voxels that are not active.
    constexpr int FIRST = 3;
    constexpr int SIDE = 16;
    const auto grid = openvdb::FloatGrid::create();
    for (const openvdb::Coord& voxel : openvdb::CoordBBox::createCube(openvdb::Coord(FIRST), SIDE)) {
        grid->tree().setValue(voxel, (float(voxel.x() - FIRST) + 0.5f) / SIDE);
    }
    grid->setName("density");
    grid->transform().postTranslate(openvdb::Vec3d(0.5 - FIRST - SIDE / 2));
    grid->transform().postScale(2.0 / SIDE);

    const auto write = [&](const char* name, uint32_t compression) {
        openvdb::io::File file(name);
        file.setCompression(compression);
        file.write({grid});
    };
    write("zip.vdb", openvdb::io::COMPRESS_ZIP);
    write("masked.vdb", openvdb::io::COMPRESS_ACTIVE_MASK);
}
