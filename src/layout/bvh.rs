// Boxes, affine maps, and the nodes and leaves of Tetrace's own BVHs.
kernel_layout! {
    /// An index that stands for no texture, no joint, no hit or no child.
    const NONE: u32 = u32::MAX;
    /// The greatest depth of any BVH, which bounds the traversal stacks.
    const BVH_DEPTH: u32 = 14;
    /// The children of a node.
    const BVH_WIDTH: u32 = 8;
    /// The bits that each child has in `BvhNode::valid`.
    const CHILD_BITS: u32 = 4;
    /// The bit of a child that is a node. Each of the three bits below it stands for an item.
    const CHILD_NODE: u32 = 8;
    /// That bit of all eight children.
    const NODE_BITS: u32 = 0x8888_8888;
    /// The top half of an f32 one. It is loaded along with a node's scales, where a denormal would be slow.
    const HOLDS_DEFORMING: u32 = 0x3f80;
    /// In `TopLeaf::contents`: the copy's BVH holds tets.
    const TOP_LEAF_TETS: u32 = 1;
    /// The copy's BVH holds triangles.
    const TOP_LEAF_TRIANGLES: u32 = 2;
    /// Some of those triangles may be partly clear.
    const TOP_LEAF_ALPHA: u32 = 256;
    /// The copy's shape lies this many bits up.
    const TOP_LEAF_SHAPE_SHIFT: u32 = 9;
    ---
    /// An affine map, by its columns.
    struct Affine {
        x: Vec3,
        y: Vec3,
        z: Vec3,
        origin: Vec3,
    }

    /// An axis-aligned box.
    struct Bounds {
        low: Vec3,
        high: Vec3,
    }

    /// Eight children of a BVH, with boxes in steps of `scale` from `origin`. After Ylitie, Karras
    /// and Laine, "Efficient Incoherent Ray Traversal on GPUs Through Compressed Wide BVHs" (2017).
    struct BvhNode {
        origin: Vec3,
        /// What each child is, in `CHILD_BITS` bits.
        valid: u32,
        /// The children that are nodes lie in a row from here, and all the items from `first_item`.
        first_child: u32,
        first_item: u32,
        /// The top halves of three f32.
        scale: [u16; 3],
        /// In the top BVH: `HOLDS_DEFORMING` if any copy under it deforms, and otherwise zero.
        holds_deforming: u16,
        /// For each axis, eight low bytes and then eight high ones.
        planes: [u32; 12],
    }

    /// An item of a cage's BVH: one tet.
    struct CageLeaf {
        corners: [u32; 4],
        tet: u32,
        unused: [u32; 3],
    }

    /// The arrays that hold the BVHs of all of a shape's copies. Rigid copies share one BVH.
    struct ShapeBvhs {
        nodes: Ptr<BvhNode>,
        vertices: Ptr<Vec3>,
        /// The address of `CageLeaf`s or of `Fragment`s.
        items: u64,
        /// Whether it has any curves.
        has_curves: u32,
        unused: u32,
    }

    /// An item of the top-level BVH: one copy, with what a ray needs to enter it. It fills one cache line.
    struct TopLeaf {
        /// The matrix that takes an offset from `origin` into the copy's frame.
        rows: [Vec3; 3],
        origin: Vec3,
        /// Where its own nodes and vertices start in its shape's `ShapeBvhs`.
        first_node: u32,
        first_vertex: u32,
        /// The copy's number, as in `Hit`.
        copy: u32,
        /// The `TOP_LEAF_` flags and the rays that it hides from, with its shape above them.
        contents: u32,
    }
}
