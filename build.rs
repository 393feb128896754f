//! Emits the C++ twin of `src/layout.rs`, compiles the kernels for the CPU, and embeds their
//! source so that NVRTC can compile them for a GPU at run time.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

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

/// Each header's name and its text.
fn layouts() -> [(&'static str, String); 2] {
    let after = |first: &str, text: String| format!("#pragma once\n#include \"{first}\"\n{text}");
    [
        ("layout.h", after("vector.h", include!("src/layout.rs"))),
        ("fit_layout.h", after("layout.h", include!("src/fit/layout.rs"))),
    ]
}

/// The C++ declaration of a field. `vector.h` gives the scalar types their Rust names.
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
    println!("cargo::rerun-if-changed=src/layout.rs");
    println!("cargo::rerun-if-changed=src/fit/layout.rs");
    println!("cargo::rerun-if-env-changed=TETRACE_DENY_WARNINGS");
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap());
    let kernels = Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap()).join("kernels");
    let mut sources = String::from("&[");
    for (name, text) in layouts() {
        fs::write(out.join(name), text).unwrap();
        write!(sources, "({name:?}, include_str!({:?})),", out.join(name)).unwrap();
    }
    for path in files_under(&kernels) {
        let name = path.strip_prefix(&kernels).unwrap();
        if !name.starts_with("cpu") {
            write!(sources, "({name:?}, include_str!({path:?})),").unwrap();
        }
    }
    fs::write(out.join("gpu_sources.rs"), sources + "]").unwrap();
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
        // Watertight tests rely on each product being rounded on its own.
        .flag("-ffp-contract=off")
        .flag("-fno-math-errno")
        .flag("-fno-trapping-math")
        .flag("-fno-exceptions")
        // Kernels read records of different kinds through their common start.
        .flag("-fno-strict-aliasing")
        .flag("-Wshadow")
        .warnings_into_errors(env::var_os("TETRACE_DENY_WARNINGS").is_some())
        .include(&kernels)
        .include(&out);
    let cpu = kernels.join("cpu");
    compiler.clone().files([cpu.join("portable.cpp"), cpu.join("samplers.cpp")]).compile("kernels");
    if env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "x86_64") {
        compiler
            .flags(["-mavx2", "-mbmi", "-mbmi2", "-mlzcnt", "-mpopcnt"])
            .file(cpu.join("avx2.cpp"))
            .compile("kernels_avx2");
    }
}
