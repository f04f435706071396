//! The top-level modules of the crate form layers: their `crate::` imports have no cycle.
#![allow(clippy::unwrap_used)]

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// The other top-level modules that each top-level module imports.
type ImportGraph = BTreeMap<String, BTreeSet<String>>;

fn read_sources(path: &Path) -> String {
    if path.is_dir() {
        fs::read_dir(path).unwrap().map(|entry| read_sources(&entry.unwrap().path())).collect()
    } else if path.extension().is_some_and(|extension| extension == "rs") {
        fs::read_to_string(path).unwrap()
    } else {
        String::new()
    }
}

/// The first segment of each `crate::` path outside comments. It is empty for `crate::{..}`.
fn find_imports(source: &str) -> BTreeSet<String> {
    let code_lines = source.lines().filter(|line| !line.trim_start().starts_with("//"));
    let paths = code_lines.flat_map(|line| line.split("crate::").skip(1));
    paths.map(|path| path.chars().take_while(|&it| it.is_alphanumeric() || it == '_').collect()).collect()
}

fn read_import_graph() -> ImportGraph {
    let mut graph = ImportGraph::new();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("src")).unwrap() {
        let path = entry.unwrap().path();
        let module = path.file_stem().unwrap().to_str().unwrap();
        let imports = find_imports(&read_sources(&path)).into_iter().filter(|import| import != module);
        graph.entry(module.to_owned()).or_default().extend(imports);
    }
    graph
}

/// The modules that are in a cycle or depend on one.
fn find_cyclic_modules(mut graph: ImportGraph) -> Vec<String> {
    let is_leaf = |graph: &ImportGraph, module: &String| graph[module].iter().all(|it| !graph.contains_key(it));
    while let Some(leaf) = graph.keys().find(|module| is_leaf(&graph, module)).cloned() {
        graph.remove(&leaf);
    }
    graph.into_keys().collect()
}

#[test]
fn top_level_modules_have_no_import_cycle() {
    assert_eq!(find_cyclic_modules(read_import_graph()), [""; 0]);
}

#[test]
fn an_upward_import_is_detected_as_a_cycle() {
    let mut graph = read_import_graph();
    graph.insert("util".into(), find_imports("use crate::registry::Registry;"));
    assert!(find_cyclic_modules(graph).contains(&"util".to_owned()));
}

/// An import through a re-export of `lib.rs` would hide an edge of the graph.
#[test]
fn every_import_starts_with_a_top_level_module() {
    let graph = read_import_graph();
    for (module, imports) in &graph {
        for import in imports {
            assert!(graph.contains_key(import), "`{module}` imports `crate::{import}`, which is not a module");
        }
    }
}
