//! Functions, case classes, objects and imports.

use crate::error::Result;
use crate::script::eval::{Object, RecordClass};
use crate::script::syntax::{Argument, Collection, Node, Parameter, Syntax};
use std::rc::Rc;
use tree_sitter::Node as Tree;

use super::Lowering;
use super::tree::{field, fields, parts, span};

/// `import a.b._`, `import a.b.c` and `import a.b.{c, d => e}`.
pub(super) fn imports(text: &str) -> Vec<Node> {
    let text: String = text.trim_start_matches("import").split_whitespace().collect();
    let (path, names) =
        text.split_once(".{").or_else(|| text.rsplit_once('.')).unwrap_or(("", &text));
    let import = |name: &str| match name.split_once("=>").unwrap_or((name, name)) {
        ("_" | "*", _) => Node::Import(path.to_owned(), "*".into()),
        (name, alias) => Node::Import(format!("{path}.{name}"), alias.into()),
    };
    names.trim_end_matches('}').split(',').map(import).collect()
}

impl Lowering<'_> {
    pub(super) fn lambda(&self, tree: Tree) -> Result<Node> {
        let declared = field(tree, "parameters")?;
        let names = if declared.kind() == "bindings" {
            parts(declared).into_iter().map(|part| field(part, "name").unwrap_or(part)).collect()
        } else {
            vec![declared]
        };
        let parameters = names.into_iter().map(|name| Parameter::plain(self.text(name))).collect();
        let mut body = parts(tree);
        body.retain(|part| part.start_byte() >= declared.end_byte());
        Ok(Self::function("<lambda>", parameters, self.block(body, tree)?))
    }

    /// A function with several lists of parameters becomes functions within functions.
    pub(super) fn define_function(&self, tree: Tree) -> Result<Node> {
        let name = self.text(field(tree, "name")?);
        let mut function = self.expr_at(tree, "body")?;
        let lists =
            fields(tree, "parameters").into_iter().filter(|list| list.kind() == "parameters");
        for list in lists.rev() {
            let parameters = parts(list).into_iter().map(|declared| self.parameter(declared));
            let outer = Self::function(name, parameters.collect::<Result<_>>()?, function);
            function = Syntax::new(outer, span(tree));
        }
        self.define(tree, Node::Block(vec![function]))
    }

    fn parameter(&self, declared: Tree) -> Result<Parameter> {
        let default = self.optional(declared.child_by_field_name("default_value"))?;
        Ok(Parameter { default, ..Parameter::plain(self.text(field(declared, "name")?)) })
    }

    pub(super) fn define_case_class(&self, tree: Tree) -> Result<Node> {
        let name = self.text(field(tree, "name")?).into();
        let mut class = RecordClass { name, fields: Vec::new(), types: Vec::new() };
        for member in parts(field(tree, "class_parameters")?) {
            class.fields.push(self.text(field(member, "name")?).to_owned());
            class.types.push(self.text(field(member, "type")?).to_owned());
        }
        self.define(tree, Node::Literal(Object::RecordClass(Rc::new(class))))
    }

    /// Gives `value` the name that a definition has.
    fn define(&self, definition: Tree, value: Node) -> Result<Node> {
        let name = self.expr_at(definition, "name")?;
        Ok(Node::Assign(vec![name], Syntax::new(value, span(definition))))
    }

    /// An object is an application: its body runs, and then its `main` if it has one.
    pub(super) fn application(&self, tree: Tree) -> Result<Node> {
        let here = |node| Syntax::new(node, span(tree));
        let members = parts(field(tree, "body")?);
        let mut names = members.iter().filter_map(|member| member.child_by_field_name("name"));
        let has_main = names.any(|name| self.text(name) == "main");
        let mut steps = vec![self.block(members, tree)?];
        if has_main {
            let no_arguments = here(Node::Collection(Collection::List, Vec::new()));
            let main = here(Node::Name("main".into()));
            steps.push(here(Node::Call(main, vec![Argument::Plain(no_arguments)])));
        }
        Ok(Node::Block(steps))
    }
}
