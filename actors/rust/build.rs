//! Compiles the drain queue from this repository's C++, or links a whole tickferry that was built before.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn main() {
    if let Some(folder) = setting("TICKFERRY_LIB_DIR") {
        // The self-contained .so or DLL.
        println!("cargo:rustc-link-search=native={}", Path::new(&folder).display());
        println!("cargo:rustc-link-lib=dylib=tickferry");
    } else if env::var_os("CARGO_FEATURE_RUNTIME").is_some() {
        link_installed_library();
    } else {
        compile_drain_queue();
    }
}

/// `NAME_target` wins over `NAME`, as is usual for build scripts.
fn setting(name: &str) -> Option<OsString> {
    let for_target = format!("{}_{}", name, variable("TARGET").replace('-', "_"));
    [for_target, name.into()].iter().find_map(|name| {
        println!("cargo:rerun-if-env-changed={name}");
        env::var_os(name).filter(|value| !value.is_empty())
    })
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// Its standard output.
fn run(command: &mut Command, remedy: &str) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}\n{remedy}"));
    let complaints = String::from_utf8_lossy(&output.stderr);
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{command:?} failed:\n{said}{complaints}\n{remedy}");
    said.into_owned()
}

/// A setting such as `CXX` may hold a wrapper or flags too.
fn tool(name: &str, usual: &str) -> Command {
    let line = setting(name).unwrap_or_else(|| usual.into());
    if Path::new(&line).is_file() {
        return Command::new(line);
    }
    let line = line.to_string_lossy();
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap_or(usual));
    command.args(words);
    command
}

fn link_installed_library() {
    setting("PKG_CONFIG_PATH");
    let ask = |question: &str| {
        run(
            tool("PKG_CONFIG", "pkg-config").args([question, "tickferry-c"]),
            "The `runtime` feature links an installed tickferry. Add its lib/pkgconfig to PKG_CONFIG_PATH, or set \
             TICKFERRY_LIB_DIR to the folder of its self-contained library.",
        )
    };
    // A newer tickferry in the same place may have other libraries.
    println!("cargo:rerun-if-changed={}/tickferry-c.pc", ask("--variable=pcfiledir").trim().replace("\\ ", " "));
    let flags = ask("--libs");
    // pkg-config puts a backslash before a space in a path.
    for flag in flags.replace("\\ ", "\0").split_whitespace().map(|flag| flag.replace('\0', " ")) {
        let archive = Path::new(&flag);
        if let Some(folder) = flag.strip_prefix("-L") {
            println!("cargo:rustc-link-search=native={folder}");
        } else if let Some(name) = flag.strip_prefix("-l") {
            // Nothing refers to a transport's library, and a dependency cannot give the linker the flag that asks for it.
            let symbol = format!("--undefined={}", name.replace("tickferry_", "tickferry_component_"));
            let is_transport = flags.split_whitespace().any(|flag| flag.ends_with(&symbol));
            println!("cargo:rustc-link-lib={}{name}", if is_transport { "static:-bundle,+whole-archive=" } else { "" });
        } else if let (true, Some(folder), Some(stem)) = (archive.is_file(), archive.parent(), archive.file_stem()) {
            println!("cargo:rustc-link-search=native={}", folder.display());
            println!("cargo:rustc-link-lib={}", &stem.to_string_lossy()["lib".len()..]);
        }
    }
}

fn compile_drain_queue() {
    let root = Path::new(&variable("CARGO_MANIFEST_DIR")).join("../..");
    let out = PathBuf::from(variable("OUT_DIR"));
    let msvc = variable("CARGO_CFG_TARGET_ENV") == "msvc";
    let mingw = variable("CARGO_CFG_TARGET_OS") == "windows" && !msvc;
    let (compiler, archiver) = match (msvc, mingw && !cfg!(windows)) {
        (true, _) => ("cl", "lib"),
        (_, true) => ("x86_64-w64-mingw32-g++-posix", "x86_64-w64-mingw32-ar"),
        _ => ("c++", "ar"),
    };
    let remedy = "tickferry needs a C++20 compiler, such as g++ 12, or MSVC in a developer prompt. CXX and AR can name its tools.";

    // As one file, which is several times quicker. The one that includes windows.h comes last.
    let mut sources: Vec<PathBuf> = fs::read_dir(root.join("bridge/src"))
        .expect("the crate must stay in its repository, whose C++ it compiles")
        .map(|entry| entry.expect("bridge/src cannot be listed").path())
        .filter(|path| path.extension().map_or(false, |extension| extension == "cpp"))
        .chain(["boundary", "jobs", "sites"].map(|name| root.join(format!("actors/c/src/{name}.cpp"))))
        .collect();
    sources.sort_by_key(|path| (path.ends_with("process_exit.cpp"), path.clone()));
    let mut text = format!("#define TICKFERRY_VERSION \"{}\"\n", variable("CARGO_PKG_VERSION"));
    text.extend(sources.iter().map(|path| format!("#include \"{}\"\n", path.display())));
    fs::write(out.join("drain_queue.cpp"), text).expect("OUT_DIR cannot be written");
    for folder in ["bridge", "actors/c"] {
        println!("cargo:rerun-if-changed={}", root.join(folder).display());
    }

    let mut compile = tool("CXX", compiler);
    let mut archive = tool("AR", archiver);
    if msvc {
        let runtime = if variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static") { "/MT" } else { "/MD" };
        compile.args(["/std:c++20", "/O2", "/EHsc", "/utf-8", runtime]);
        archive.args(["/OUT:tickferry_drain_queue.lib", "drain_queue.obj"]);
    } else {
        compile.args(["-std=c++20", "-O2", "-fPIC", "-fvisibility=hidden", "-pthread", "-o", "drain_queue.o"]);
        archive.args(["rcs", "libtickferry_drain_queue.a", "drain_queue.o"]);
    }
    for folder in ["bridge/include", "actors/c/include"] {
        compile.arg("-I").arg(root.join(folder));
    }
    compile.args(setting("CXXFLAGS").unwrap_or_default().to_string_lossy().split_whitespace());
    run(compile.args(["-DNDEBUG", "-c", "drain_queue.cpp"]).current_dir(&out), remedy);
    run(archive.current_dir(&out), remedy);
    println!("cargo:rustc-link-search=native={}", out.display());
    println!("cargo:rustc-link-lib=static=tickferry_drain_queue");

    if mingw {
        // Static, so that a mod is one DLL.
        let library = run(tool("CXX", compiler).arg("-print-file-name=libstdc++.a"), remedy);
        let folder = Path::new(library.trim()).parent().unwrap_or(&out);
        println!("cargo:rustc-link-search=native={}", folder.display());
        println!("cargo:rustc-link-lib=static:-bundle=stdc++");
    } else if !msvc {
        let usual = if variable("CARGO_CFG_TARGET_VENDOR") == "apple" { "c++" } else { "stdc++" };
        println!("cargo:rustc-link-lib={}", setting("CXXSTDLIB").unwrap_or_else(|| usual.into()).to_string_lossy());
    }
}
