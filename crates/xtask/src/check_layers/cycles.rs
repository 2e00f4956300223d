//! Cycles of imports between files.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::Path;

use super::imports::Import;

/// The files that each file imports.
type Graph<'a> = BTreeMap<&'a Path, BTreeSet<&'a Path>>;

/// Complaints that between them name every file on a cycle.
pub(super) fn check(imports: &[Import<'_>]) -> Vec<String> {
    let mut graph = Graph::new();
    for import in imports {
        graph.entry(import.from).or_default().insert(import.to);
    }
    let mut named = BTreeSet::new();
    let mut complaints = Vec::new();
    for &file in graph.keys() {
        if !named.contains(file)
            && let Some(cycle) = shortest_cycle(&graph, file)
        {
            let names: Vec<_> = cycle.iter().map(|file| file.display().to_string()).collect();
            complaints.push(format!("a cycle of imports: {}", names.join(" -> ")));
            named.extend(cycle);
        }
    }
    complaints
}

/// The files from `start` back to `start`, by a breadth-first search.
fn shortest_cycle<'a>(graph: &Graph<'a>, start: &'a Path) -> Option<Vec<&'a Path>> {
    let mut seen = BTreeSet::new();
    let mut routes = VecDeque::from([vec![start]]);
    while let Some(route) = routes.pop_front() {
        for &next in graph.get(route.last()?).into_iter().flatten() {
            let longer = [&route[..], &[next]].concat();
            if next == start {
                return Some(longer);
            }
            if seen.insert(next) {
                routes.push_back(longer);
            }
        }
    }
    None
}
