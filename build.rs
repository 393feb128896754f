//! Emits the C++ twin of `src/layout`, compiles the kernels for the CPU, and embeds their
//! source so that NVRTC can compile them for a GPU at run time.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// The flags of every build of the kernels for the CPU.
const KERNEL_FLAGS: [&str; 6] = [
    // Watertight tests rely on each product being rounded on its own.
    "-ffp-contract=off",
    "-fno-math-errno",
    "-fno-trapping-math",
    "-fno-exceptions",
    // Kernels read records of different kinds through their common start.
    "-fno-strict-aliasing",
    "-Wshadow",
];

macro_rules! kernel_layout {
    (
        $($(#[$const_doc:meta])* const $constant:ident: u32 = $value:expr;)*
        ---
        $($(#[$doc:meta])* struct $name:ident {
            $($(#[$field_doc:meta])* $field:ident: $kind:ty,)*
        })*
    ) => {
        {
            let mut text = String::new();
            $(writeln!(text, "constexpr u32 {} = {}u;", stringify!($constant), { let value: u32 = $value; value }).unwrap();)*
            $(
                writeln!(text, "struct {} {{", stringify!($name)).unwrap();
                $(writeln!(text, "    {};", declare(stringify!($kind), stringify!($field))).unwrap();)*
                text.push_str("};\n");
            )*
            text
        }
    };
}

/// The text of `layout.h`. A struct may use only those before it.
fn layout_header() -> String {
    let parts = [
        include!("src/layout/bvh.rs"),
        include!("src/layout/texture.rs"),
        include!("src/layout/material.rs"),
        include!("src/layout/pattern.rs"),
        include!("src/layout/light.rs"),
        include!("src/layout/deform.rs"),
        include!("src/layout/wind.rs"),
        include!("src/layout/rig.rs"),
        include!("src/layout/travel.rs"),
        include!("src/layout/crowd.rs"),
        include!("src/layout/curve.rs"),
        include!("src/layout/geometry.rs"),
        include!("src/layout/ray.rs"),
        include!("src/layout/volume.rs"),
        include!("src/layout/scene.rs"),
        include!("src/layout/film.rs"),
        include!("src/layout/wavefront.rs"),
        include!("src/layout/validate.rs"),
        include!("src/layout/device.rs"),
        include!("src/layout/training.rs"),
    ];
    format!("#pragma once\n#include \"util/vector.h\"\n{}", parts.concat())
}

/// The C++ declaration of a field. `util/platform.h` gives the scalar types their Rust names.
fn declare(kind: &str, field: &str) -> String {
    let kind = kind.replace("as usize", "").replace(' ', "");
    match kind.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')?.split_once(';')) {
        Some((element, length)) => format!("{element} {field}[{length}]"),
        None => format!("{kind} {field}"),
    }
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_under(&path));
        } else {
            files.push(path);
        }
    }
    files.sort();
    files
}

fn main() {
    println!("cargo::rerun-if-changed=kernels");
    println!("cargo::rerun-if-changed=src/layout");
    println!("cargo::rerun-if-env-changed=TETRACE_DENY_WARNINGS");
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let kernels = Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap()).join("kernels");
    let header = out.join("layout.h");
    fs::write(&header, layout_header()).unwrap();
    let mut sources = format!("&[(\"layout.h\", include_str!({header:?})),");
    for path in files_under(&kernels) {
        let name = path.strip_prefix(&kernels).unwrap();
        if !name.starts_with("device/cpu") {
            write!(sources, "({name:?}, include_str!({path:?})),").unwrap();
        }
    }
    fs::write(out.join("gpu_sources.rs"), sources + "]").unwrap();
    // Tests compile the kernels again, in other ways.
    println!("cargo::rustc-env=TETRACE_KERNEL_FLAGS={}", KERNEL_FLAGS.join(" "));
    // Clippy links nothing, and its build has an output folder of its own.
    if cfg!(clippy) {
        return;
    }

    let mut compiler = cc::Build::new();
    compiler
        .cpp(true)
        .cpp_link_stdlib(None)
        .std("c++17")
        .opt_level(3)
        .flags(KERNEL_FLAGS)
        .warnings_into_errors(env::var_os("TETRACE_DENY_WARNINGS").is_some())
        .include(&kernels)
        .include(&out);
    let cpu = kernels.join("device/cpu");
    compiler
        .clone()
        .files(["portable.cpp", "pattern_math.cpp", "samplers.cpp"].map(|name| cpu.join(name)))
        .compile("kernels");
    if env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "x86_64") {
        compiler
            .flags(["-mavx2", "-mbmi", "-mbmi2", "-mlzcnt", "-mpopcnt"])
            .file(cpu.join("avx2.cpp"))
            .compile("kernels_avx2");
    }
}
