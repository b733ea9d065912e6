//! Ways to get about in tree-sitter's syntax tree.

use crate::error::{Error, Result, Span};
use tree_sitter::{Node as Tree, Parser};

pub(super) fn span(tree: Tree) -> Span {
    Span::new(tree.start_byte(), tree.end_byte())
}

pub(super) fn parse_tree(source: &str) -> Option<tree_sitter::Tree> {
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_scala::LANGUAGE.into()).ok()?;
    parser.parse(source, None)
}

/// Every node, parents first, leaving out those below a node that `enter` turns down.
pub(super) fn descendants(root: Tree<'_>, enter: impl Fn(Tree) -> bool) -> Vec<Tree<'_>> {
    let mut found = Vec::new();
    let mut pending = vec![root];
    while let Some(tree) = pending.pop() {
        found.push(tree);
        pending.extend(
            tree.children(&mut tree.walk())
                .filter(|_| enter(tree))
                .collect::<Vec<_>>()
                .into_iter()
                .rev(),
        );
    }
    found
}

/// The children that mean something: no punctuation, comments or modifiers.
pub(super) fn parts(tree: Tree) -> Vec<Tree> {
    tree.named_children(&mut tree.walk())
        .filter(|child| !child.kind().ends_with("comment") && child.kind() != "modifiers")
        .collect()
}

pub(super) fn refusal(tree: Tree) -> Error {
    Error::unsupported(format_args!("this Scala construct ({})", tree.kind().replace('_', " ")))
        .at(span(tree))
}

pub(super) fn field<'t>(tree: Tree<'t>, name: &str) -> Result<Tree<'t>> {
    tree.child_by_field_name(name).ok_or_else(|| refusal(tree))
}

pub(super) fn fields<'t>(tree: Tree<'t>, name: &str) -> Vec<Tree<'t>> {
    tree.children_by_field_name(name, &mut tree.walk())
        .filter(|child| child.is_named() && !child.kind().ends_with("comment"))
        .collect()
}
