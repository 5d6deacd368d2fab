//! The shape of the source: which file may import which, and the length of the frame.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use syn::visit::Visit;

/// A module or an item, from the crate's root.
type Name = Vec<String>;

/// Each module may import only those after it.
const LAYERS: [&str; 15] = [
    "app",
    "lab",
    "interactive",
    "files",
    "render",
    "frame",
    "frame_parts",
    "accumulation",
    "gpu",
    "shaders",
    "settings",
    "scene",
    "limits",
    "colour",
    "text",
];

#[derive(Default)]
struct Module {
    name: Name,
    children: BTreeSet<String>,
    imports: Vec<Name>,
    /// What `pub use` hands on, by its last word.
    exports: BTreeMap<String, Name>,
}

impl Module {
    /// `None` for a path into another crate.
    fn absolute(&self, path: &[String]) -> Option<Name> {
        let ups = path.iter().take_while(|word| *word == "super").count();
        match path.first()?.as_str() {
            "crate" => Some(path[1..].to_vec()),
            first if ups > 0 || self.children.contains(first) => {
                Some([&self.name[..self.name.len() - ups], &path[ups..]].concat())
            }
            _ => None,
        }
    }
}

fn flatten(tree: &syn::UseTree, prefix: Name) -> Vec<Name> {
    let with = |word: &syn::Ident| [prefix.clone(), vec![word.to_string()]].concat();
    match tree {
        syn::UseTree::Path(path) => flatten(&path.tree, with(&path.ident)),
        syn::UseTree::Name(syn::UseName { ident }) | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
            vec![with(ident)]
        }
        syn::UseTree::Glob(_) => vec![prefix],
        syn::UseTree::Group(group) => group.items.iter().flat_map(|item| flatten(item, prefix.clone())).collect(),
    }
}

impl Visit<'_> for Module {
    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        // Modules within a file are its tests.
        self.children.extend(item.content.is_none().then(|| item.ident.to_string()));
    }

    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        for path in flatten(&item.tree, Name::new()).iter().filter_map(|path| self.absolute(path)).collect::<Vec<_>>() {
            match item.vis {
                syn::Visibility::Inherited => self.imports.push(path),
                _ => _ = self.exports.insert(path.last().unwrap().clone(), path),
            }
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let words: Name = path.segments.iter().map(|segment| segment.ident.to_string()).collect();
        self.imports.extend(self.absolute(&words).filter(|_| words.len() > 1));
        syn::visit::visit_path(self, path);
    }
}

fn read_modules(name: Name, modules: &mut BTreeMap<Name, Module>) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(name.join("/"));
    let file =
        [path.with_extension("rs"), path.join("mod.rs"), path.join("lib.rs")].into_iter().find(|file| file.exists());
    let mut module = Module { name: name.clone(), ..Module::default() };
    module.visit_file(&syn::parse_file(&std::fs::read_to_string(file.unwrap()).unwrap()).unwrap());
    module.children.iter().for_each(|child| read_modules([name.clone(), vec![child.clone()]].concat(), modules));
    modules.insert(name, module);
}

/// The module in which an item is really defined.
fn home<'a>(item: &[String], modules: &'a BTreeMap<Name, Module>) -> &'a Name {
    let (name, module) = (0..=item.len()).rev().find_map(|length| modules.get_key_value(&item[..length])).unwrap();
    item.get(name.len()).and_then(|word| module.exports.get(word)).map_or(name, |source| home(source, modules))
}

#[test]
fn imports_point_one_way_between_modules_and_between_files() {
    let mut modules = BTreeMap::new();
    read_modules(Name::new(), &mut modules);
    let imported = |name: &Name| {
        let homes = modules[name].imports.iter().map(|item| home(item, &modules));
        homes.filter(|home| *home != name).collect::<BTreeSet<_>>()
    };
    let mut left: BTreeMap<_, _> = modules.keys().skip(1).map(|name| (name, imported(name))).collect();
    assert!(left.values().map(BTreeSet::len).sum::<usize>() > 300, "the imports were not found");

    let layer = |name: &Name| LAYERS.iter().position(|layer| *layer == name[0]).unwrap();
    for (name, imports) in &left {
        imports.iter().for_each(|import| assert!(layer(name) <= layer(import), "{name:?} imports {import:?}"));
    }
    // Taking away each file that imports none of the rest leaves the cycles, and what imports them.
    while let Some(leaf) = left.iter().find(|(_, imports)| imports.iter().all(|import| !left.contains_key(import))) {
        left.remove(*leaf.0);
    }
    let mut in_cycles = left.clone();
    while let Some(root) = in_cycles.keys().find(|name| in_cycles.values().all(|imports| !imports.contains(*name))) {
        in_cycles.remove(*root);
    }
    assert!(in_cycles.is_empty(), "these import each other: {:?}", in_cycles.keys());
}

#[test]
fn the_frame_has_at_most_400_lines_and_its_steps_in_order() {
    let frame = include_str!("../../src/frame.rs");
    let steps =
        frame.lines().filter_map(|line| line.trim().strip_prefix("// ")?.split_once(". ")?.0.parse::<u32>().ok());
    assert!(steps.eq(1..=15) && frame.lines().count() <= 400);
}
